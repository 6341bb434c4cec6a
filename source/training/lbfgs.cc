// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/archive.h>
#include <dealnn/training/optimizer.h>

#include <ROL_LineSearchStep.hpp>
#include <ROL_StdVector.hpp>

#include <deque>
#include <format>

namespace dealnn
{
namespace
{
using RolVector = ROL::StdVector<double>;

auto view_of(const ROL::Vector<double> &x)
{
  return Vector::Map(dynamic_cast<const RolVector &>(x).getVector()->data(), x.dimension());
}

/// ROL asks for the value and the gradient in turn, and one pass gives both.
class RolObjective : public ROL::Objective<double>
{
public:
  RolObjective(const dealnn::Objective &objective, Vector scales)
    : objective(objective), scales(std::move(scales))
  {
  }

  double value(const ROL::Vector<double> &x, double & /*tolerance*/) override
  {
    constexpr double huge_loss = 1e100; // The line search can back away from it.
    const double loss = at(x).value / unit;
    return std::isfinite(loss) ? loss : huge_loss;
  }

  void gradient(ROL::Vector<double> &result, const ROL::Vector<double> &x, double & /*tolerance*/) override
  {
    Vector::Map(dynamic_cast<RolVector &>(result).getVector()->data(), x.dimension()) =
        at(x).gradient.cwiseProduct(scales) / unit;
  }

  const dealnn::Objective::Evaluation &at(const ROL::Vector<double> &x)
  {
    if (point.size() == 0 || point != view_of(x))
      last = objective.differentiate((point = view_of(x)).cwiseProduct(scales));
    constexpr double unit_share = 1e-3; // Of the first gradient, since ROL's thresholds are absolute.
    if (unit == 0)
      unit = std::max(last.gradient.cwiseProduct(scales).norm(), 1e-300) * unit_share;
    return last;
  }

  const dealnn::Objective &objective;
  Vector scales;
  double unit = 0;

private:
  Vector point;
  dealnn::Objective::Evaluation last;
};

RolVector rol_vector(const Vector &values)
{
  return {ROL::makePtr<std::vector<double>>(values.begin(), values.end())};
}

constexpr int history_length = 50;

/// ROL's own history cannot be read, so a checkpoint needs a copy of its steps and changes of the gradient.
struct RecordedSecant : ROL::lBFGS<double>
{
  RecordedSecant() : ROL::lBFGS<double>(history_length) {}

  void updateStorage(const ROL::Vector<double> &x, const ROL::Vector<double> &gradient,
                     const ROL::Vector<double> &gradient_before, const ROL::Vector<double> &step,
                     const double length, const int iteration) override
  {
    ROL::lBFGS<double>::updateStorage(x, gradient, gradient_before, step, length, iteration);
    pairs.push_back({view_of(step), view_of(gradient) - view_of(gradient_before)});
    if (pairs.size() > history_length)
      pairs.pop_front();
  }

  std::deque<std::array<Vector, 2>> pairs;
};

class Lbfgs : public Optimizer
{
public:
  Lbfgs(const Objective &objective, const Vector &scales)
    : function(objective, scales), x(static_cast<int>(scales.size())), move(static_cast<int>(scales.size()))
  {
    unbounded.deactivate();
  }

  bool step(Vector &parameters, bool /*points_changed*/) override
  {
    const bool is_fresh = secant->pairs.empty();
    if (!method)
      restart(parameters);
    const double before = state.value;
    method->compute(move, x, function, unbounded, state);
    method->update(x, move, function, unbounded, state);
    if (!(state.value < before))
    {
      method.reset();
      secant = ROL::makePtr<RecordedSecant>();
      return !is_fresh;
    }
    parameters = view_of(x).cwiseProduct(function.scales);
    loss = function.at(x).value;
    return true;
  }

  void archive(Archive &saved) override
  {
    int n_pairs = static_cast<int>(secant->pairs.size());
    saved("pairs", n_pairs);
    saved("unit", function.unit);
    for (int i = 0; i < std::min(n_pairs, history_length); ++i)
    {
      std::array<Vector, 2> pair =
          saved.is_reading ? std::array<Vector, 2>{view_of(x), view_of(x)} : secant->pairs[i];
      saved(std::format("step {}", i), pair[0]);
      saved(std::format("change {}", i), pair[1]);
      if (saved.is_reading)
        secant->updateStorage(x, rol_vector(pair[1]), rol_vector(0 * pair[1]), rol_vector(pair[0]),
                              pair[0].norm(), i + 1);
    }
  }

private:
  void restart(const Vector &parameters)
  {
    constexpr int evaluations_per_search = 40;
    ROL::ParameterList settings;
    ROL::ParameterList &search = settings.sublist("Step").sublist("Line Search");
    search.sublist("Descent Method").set("Type", "Quasi-Newton Method");
    search.set("User Defined Initial Step Size", true).set("Initial Step Size", 1.);
    search.set("Function Evaluation Limit", evaluations_per_search);
    method = std::make_unique<ROL::LineSearchStep<double>>(settings, ROL::nullPtr, secant);
    Vector::Map(x.getVector()->data(), parameters.size()) = parameters.cwiseQuotient(function.scales);
    state.reset();
    state.iterateVec = x.clone();
    method->initialize(x, move, x, function, unbounded, state);
    loss = function.at(x).value;
  }

  RolObjective function;
  RolVector x, move;
  ROL::BoundConstraint<double> unbounded;
  ROL::AlgorithmState<double> state;
  ROL::Ptr<RecordedSecant> secant = ROL::makePtr<RecordedSecant>();
  std::unique_ptr<ROL::LineSearchStep<double>> method;
};
} // namespace

std::unique_ptr<Optimizer> make_lbfgs(const Objective &objective, const Vector &scales)
{
  return std::make_unique<Lbfgs>(objective, scales);
}
} // namespace dealnn
