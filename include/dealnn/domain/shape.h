// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/algebra/random.h>
#include <dealnn/domain/box.h>
#include <dealnn/field/points.h>

#include <memory>

namespace dealnn
{
enum class Quadrature
{
  mesh,
  monte_carlo,
  sobol
};

inline std::vector<std::string> choice_names(Quadrature /*tag*/)
{
  return {"mesh", "monte-carlo", "sobol"};
}

/// Points in the open unit cube, a row for each: independent ones, or Sobol points with Owen's scrambling.
Matrix unit_samples(Quadrature kind, Index n, int dimension, const RandomStream &stream);

/// Something that turns uniform points of a cube into weighted points of one place.
class Sampler
{
public:
  virtual ~Sampler() = default;

  /// `uniform` has as many columns as the space has axes, and one more. The mean weight estimates the
  /// measure.
  virtual Points map(const Matrix &uniform) const = 0;

  double measure = 0;
};

/// The domains that need no mesh.
enum class Shape
{
  unit_ball,
  unit_cube
};

Box box_around(Shape shape, int dimension);

/// The cube's faces are 2 * axis + side, and the sphere is face 0. In one dimension the ball has two ends.
int n_faces(Shape shape, int dimension);

bool contains(Shape shape, const Vector &x);

/// A sampler for the listed faces or, if there are none, for the interior.
std::unique_ptr<Sampler> sampler_of(Shape shape, int dimension, const std::vector<int> &faces);
} // namespace dealnn
