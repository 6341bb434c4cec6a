// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/network.h>

namespace dealnn
{
namespace
{
class InterfaceTape : public Tape
{
public:
  /// The region's parameters come before its neighbour's.
  InterfaceTape(std::unique_ptr<Tape> the_own, std::unique_ptr<Tape> the_other)
    : own(std::move(the_own)), other(std::move(the_other)), n_own(size_of(own->support))
  {
    jet.resize(own->jet.rows(), 2 * own->jet.cols());
    jet << own->jet, other->jet;
    support = own->support;
    support.append_range(other->support);
  }

  void add_gradient(const Matrix &seed, VectorView gradient) override
  {
    own->add_gradient(seed.leftCols(seed.cols() / 2), gradient.head(n_own));
    other->add_gradient(seed.rightCols(seed.cols() / 2), gradient.tail(gradient.size() - n_own));
  }

  void rows(const Matrix &seed, MatrixView rows) override
  {
    own->rows(seed.leftCols(seed.cols() / 2), rows.leftCols(n_own));
    other->rows(seed.rightCols(seed.cols() / 2), rows.rightCols(rows.cols() - n_own));
  }

private:
  std::unique_ptr<Tape> own, other;
  Index n_own;
};
} // namespace

Network::Network(Spaces the_spaces, const RandomStream &stream) : spaces(std::move(the_spaces))
{
  for (const auto &piece : spaces)
  {
    starts.push_back(parameters.size());
    parameters.conservativeResize(parameters.size() + piece->n_parameters());
    parameters.tail(piece->n_parameters()) = piece->initial_parameters(stream.child(starts.size()));
  }
}

Matrix Network::evaluate(const Points &points, const Channels::Kind kind) const
{
  return space(points.place.region).evaluate(parameters.data() + start(points.place.region), points, kind);
}

Partitions Network::partitions() const
{
  std::vector<Partition> all;
  for (const auto &piece : spaces)
    all.push_back(piece->partition());
  return Partitions(std::move(all));
}

void Network::add_constant(const int component, const double constant)
{
  for (int region = 0; region < spaces.size(); ++region)
    space(region).add_constant(parameters.segment(start(region), space(region).n_parameters()), component,
                               constant);
}

std::unique_ptr<Tape> Network::record(const Vector &other_parameters, const Points &points,
                                      const Channels::Kind kind) const
{
  const auto in_region = [&](const int region)
  {
    std::unique_ptr<Tape> tape = space(region).record(other_parameters.data() + start(region), points, kind);
    for (Range &range : tape->support)
      range.start += start(region);
    return tape;
  };
  if (points.place.is_interface())
    return std::make_unique<InterfaceTape>(in_region(points.place.region), in_region(points.place.neighbour));
  return in_region(points.place.region);
}
} // namespace dealnn
