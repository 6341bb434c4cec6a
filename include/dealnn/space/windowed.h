// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/space/space.h>
#include <dealnn/space/window_kernel.h>

namespace dealnn
{
enum class Step
{
  polynomial,
  tanh
};

inline std::vector<std::string> choice_names(Step /*tag*/)
{
  return {"polynomial", "tanh"};
}

struct Window
{
  /// The cell at whose faces it steps up and down.
  Box box;
  int degree = 0;
};

/// Sums of windows times local polynomials of a total degree. A window is a product of soft steps, divided by
/// the sum of all windows, so cells of any sizes give a partition of unity. Along a periodic axis the
/// polynomials are trigonometric.
class WindowedSpace : public Space
{
public:
  /// The windows' cells must not overlap.
  WindowedSpace(const Layout &layout, std::vector<Window> windows, Step step);

  static constexpr int max_degree = max_window_degree;

  std::string type() const override { return "windowed"; }
  Index n_parameters() const override { return ranges.back().start + ranges.back().size; }
  bool is_linear() const override { return true; }
  std::vector<Index> widths() const override { return {static_cast<Index>(windows.size())}; }
  Vector initial_parameters(const RandomStream & /*stream*/) const override
  {
    return Vector::Zero(n_parameters());
  }
  void add_constant(VectorView parameters, int component, double constant) const override;
  const Partition &partition() const override { return rule; }
  Index batch_size(Channels::Kind /*kind*/) const override { return 248; }
  std::unique_ptr<Tape> record(const double *parameters, const Points &points,
                               Channels::Kind kind) const override;
  nlohmann::json describe() const override;

  /// The box in which a window's polynomials are orthonormal. With polynomial steps it vanishes outside.
  Box reach(int window) const;
  const WindowShape &shape(const int window) const { return shapes[window]; }

  /// The windows that are not zero somewhere in a box, in ascending order.
  std::vector<int> windows_meeting(const Box &box) const;

  int degree(const int window, const int component) const
  {
    return std::max(0, windows[window].degree - (layout.is_lowered(component) ? 1 : 0));
  }

  /// A polynomial's coefficients: by the other axes' degrees as in multi_indices_up_to, then by the first
  /// axis's.
  const Range &range(const int window, const int component) const
  {
    return ranges[component * windows.size() + window];
  }

  /// Whether a window has a step at the lower (0) or upper (1) face of its cell. It has none at the edge of
  /// the box.
  bool has_step(int window, int axis, int side) const;

  const std::vector<Window> windows;
  const Step step;

private:
  void cut_at_knots(int leaf, const std::vector<int> &candidates);

  std::vector<Range> ranges;
  std::vector<WindowShape> shapes;
  Partition rule;
  std::map<int, std::vector<int>> windows_of_leaf;
};

/// The number of polynomials of a total degree.
double n_polynomials(int dimension, int degree);
} // namespace dealnn
