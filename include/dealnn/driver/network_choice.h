// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/task.h>
#include <dealnn/space/layered.h>
#include <dealnn/space/window_tree.h>

namespace dealnn
{
/// The contents of Network/File.
nlohmann::json read_saved_network(const NetworkOptions &options);

/// An error that names Network/File, unless the cause names a key already.
InputError unusable(const NetworkOptions &options, const InputError &cause);

/// What the options say, with the defaults for the rest.
Architecture architecture_for(NetworkType type, const NetworkOptions &options, const Layout &layout);

/// The networks of a run: the first one, and larger ones as far as the options leave them free.
class NetworkChoice
{
public:
  /// Throws an InputError if the options or the saved network do not fit the task.
  NetworkChoice(const Task &task, const Options &options);

  bool is_linear() const { return type == NetworkType::windowed; }

  /// The saved network, or an untrained one.
  Network first() const { return saved ? *saved : fresh(); }

  /// An untrained network in a larger space, if there is one. Windows are refined where `network` is most
  /// wrong, and the more of them the further its error is from the target.
  std::optional<Network> larger(const Network &network, const Batches &points, double error, double target);

  /// Throws an InputError unless a network has the type, the regions and the boxes that the task needs.
  void require_fit(const Network &network) const;

  void archive(Archive &state, const Network &network);

  bool has_saved() const { return saved.has_value(); }

  NetworkType type;
  /// What the file holds of the training that made the saved network. May be null.
  std::shared_ptr<const nlohmann::json> saved_state;

private:
  void load();
  Network fresh() const;
  Layout layout_of(int region) const;

  const Task &task;
  const Options &options;
  Architecture architecture;
  std::optional<WindowTree> tree;
  std::optional<Network> saved;
  /// A saved net keeps its width, unless its own training goes on.
  bool may_widen = true;
};
} // namespace dealnn
