// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/block_matrix.h>
#include <dealnn/algebra/random.h>
#include <dealnn/domain/partition.h>
#include <dealnn/field/field.h>

#include <nlohmann/json_fwd.hpp>

namespace dealnn
{
/// What the functions of a space map from and to.
struct Layout
{
  int dimension() const { return box.dimension(); }
  Channels channels(const Channels::Kind kind) const { return {dimension(), kind, has_time}; }
  bool is_periodic(const int axis) const { return std::ranges::contains(periodic, axis); }
  bool is_lowered(const int component) const { return std::ranges::contains(lowered, component); }

  /// The space works in this box's own scale.
  Box box;
  int n_components = 1;
  bool has_time = false;
  /// The axes along which the functions repeat, with the box as one period.
  std::vector<int> periodic{};
  /// The components whose local polynomials have one degree less.
  std::vector<int> lowered{};
};

/// One evaluation of a network on a batch, with its derivatives in the parameters. A seed has the shape of
/// the jet, and stands for the sum of their products at each point.
class Tape
{
public:
  virtual ~Tape() = default;

  /// The gradient of the sum over the points, added to an entry for each parameter of the support.
  virtual void add_gradient(const Matrix &seed, VectorView gradient) = 0;

  /// The gradient at each point: a row of the Jacobian.
  virtual void rows(const Matrix &seed, MatrixView rows) = 0;

  Matrix jet;
  /// The parameters that touch the batch.
  Support support;
};

/// A family of networks. Immutable.
class Space
{
public:
  explicit Space(Layout layout) : layout(std::move(layout)) {}
  virtual ~Space() = default;

  virtual std::string type() const = 0;
  virtual Index n_parameters() const = 0;
  virtual bool is_linear() const = 0;

  /// The neurons in each hidden layer, or the number of windows.
  virtual std::vector<Index> widths() const = 0;

  virtual Vector initial_parameters(const RandomStream &stream) const = 0;

  /// Changes the parameters so that a component rises by a constant.
  virtual void add_constant(VectorView parameters, int component, double constant) const = 0;

  /// The quadrature that products of its functions need.
  virtual const Partition &partition() const = 0;

  /// The number of points that a tape should get, to stay in the cache.
  virtual Index batch_size(Channels::Kind kind) const = 0;

  /// The parameters must outlive the tape.
  virtual std::unique_ptr<Tape> record(const double *parameters, const Points &points,
                                       Channels::Kind kind) const = 0;

  /// The jet at any number of points, in any order.
  virtual Matrix evaluate(const double *parameters, const Points &points, Channels::Kind kind) const;

  /// All but the layout and the parameters.
  virtual nlohmann::json describe() const = 0;

  const Layout layout;
};
} // namespace dealnn
