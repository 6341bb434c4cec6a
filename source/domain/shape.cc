// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/shape.h>

#include <boost/math/special_functions/erf.hpp>
#include <boost/random/sobol.hpp>

namespace dealnn
{
namespace
{
/// Owen's scrambling: whether a bit flips is random, and depends on the bits before it.
double scrambled(const std::uint64_t word, const int n_bits, const RandomStream &stream)
{
  std::uint64_t result = word;
  for (int bit = 0; bit < n_bits; ++bit)
    result ^= (stream.bits(((word >> 1U) | (1ULL << 63U)) >> (63 - bit)) & 1U) << (63 - bit);
  return RandomStream::to_unit_interval(result ^ (stream.bits(~word) >> n_bits));
}

struct BallSampler : Sampler
{
  Points map(const Matrix &uniform) const override
  {
    const Index d = uniform.cols() - 1;
    using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
    Points points(uniform.rightCols(d));
    for_each_index(d,
                   [&](const Index axis)
                   {
                     for (double &u : points.x.col(axis))
                       u = boost::math::erfc_inv(2 * u, InDouble());
                   });
    points.x.rowwise().normalize();
    points.weights = Vector::Constant(points.size(), measure);
    if (is_sphere)
      points.normals = points.x;
    else
      points.x.array().colwise() *= uniform.col(0).array().pow(1. / static_cast<double>(d));
    return points;
  }

  bool is_sphere = false;
};

struct CubeSampler : Sampler
{
  Points map(const Matrix &uniform) const override
  {
    Points points(uniform.rightCols(uniform.cols() - 1));
    points.weights = Vector::Constant(points.size(), measure);
    if (faces.empty())
      return points;
    points.normals = Matrix::Zero(points.size(), points.dimension());
    for (Index q = 0; q < points.size(); ++q)
    {
      const int face = faces[static_cast<std::size_t>(uniform(q, 0) * measure)];
      points.x(q, face / 2) = face % 2;
      points.normals(q, face / 2) = 2 * (face % 2) - 1;
    }
    return points;
  }

  std::vector<int> faces;
};
} // namespace

Matrix unit_samples(const Quadrature kind, const Index n, const int dimension, const RandomStream &stream)
{
  Matrix samples(n, dimension);
  if (kind != Quadrature::sobol)
  {
    for (Index i = 0; i < samples.size(); ++i)
      samples(i) = stream.uniform(i);
    return samples;
  }
  const int n_bits = static_cast<int>(std::ceil(std::log2(n + 1)));
  boost::random::sobol sequence(dimension);
  // Boost leaves out the first point, the origin, without which the rest are no net.
  for (Index q = 0; q < n; ++q)
    for (int axis = 0; axis < dimension; ++axis)
      samples(q, axis) = scrambled(q == 0 ? 0 : sequence(), n_bits, stream.child(axis));
  return samples;
}

Box box_around(const Shape shape, const int dimension)
{
  return {Vector::Constant(dimension, shape == Shape::unit_ball ? -1 : 0), Vector::Ones(dimension)};
}

int n_faces(const Shape shape, const int dimension)
{
  return shape == Shape::unit_ball ? 1 : 2 * dimension;
}

bool contains(const Shape shape, const Vector &x)
{
  constexpr double slack = 1e-9; // Points on the boundary count, however they were rounded.
  return (shape == Shape::unit_ball ? x.norm() : (2 * x.array() - 1).abs().maxCoeff()) <= 1 + slack;
}

std::unique_ptr<Sampler> sampler_of(const Shape shape, const int dimension, const std::vector<int> &faces)
{
  if (shape == Shape::unit_cube)
  {
    auto cube = std::make_unique<CubeSampler>();
    cube->faces = faces;
    cube->measure = std::max(1., static_cast<double>(faces.size()));
    return cube;
  }
  auto ball = std::make_unique<BallSampler>();
  ball->is_sphere = !faces.empty();
  ball->measure =
      std::pow(M_PI, dimension / 2.) / std::tgamma(dimension / 2. + 1) * (ball->is_sphere ? dimension : 1);
  return ball;
}
} // namespace dealnn
