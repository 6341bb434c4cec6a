// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/equations/poisson/equation.h>
#include <dealnn/form/forms.h>
#include <dealnn/space/layered.h>
#include <dealnn/training/objective.h>

#include <benchmark/benchmark.h>
#include <tbb/global_control.h>

namespace dealnn
{
namespace
{
/// Operations per second in the largest of a few large matrix products.
double dgemm_rate()
{
  static const double rate = []
  {
    const Matrix a = Matrix::Random(1024, 1024);
    Matrix c(a.rows(), a.cols());
    std::chrono::duration<double> least = std::chrono::hours(1);
    for (int i = 0; i < 7; ++i)
    {
      const auto start = std::chrono::steady_clock::now();
      multiply(a, a, c);
      least = std::min<std::chrono::duration<double>>(least, std::chrono::steady_clock::now() - start);
    }
    return 2 * std::pow(1024, 3) / least.count();
  }();
  return rate;
}

/// The loss and its gradient on 16384 points.
void training_step(benchmark::State &state, const Form form)
{
  const auto width = static_cast<int>(state.range(0)), depth = static_cast<int>(state.range(1)),
             d = static_cast<int>(state.range(2));
  constexpr Index n_points = 16384;
  PoissonProblem problem;
  problem.source = "sin(pi*x)";
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  const PoissonEquation equation({Shape::unit_cube, d}, problem, 1e-2);
  const Network network({std::make_shared<LayeredSpace>(Layout{equation.domain.box()},
                                                        Architecture{width, depth}, Vector::Ones(1))});
  Objective objective(network, form == Form::ritz ? ritz_terms(equation, 1) : residual_terms(equation, 1));
  objective.set_points(network.space().partition().sort(
      equation.domain.samples(Quadrature::monte_carlo, n_points, 64, RandomStream())));
  while (state.KeepRunning())
    benchmark::DoNotOptimize(objective.differentiate(network.parameters));

  // Only the hidden layers' products that are really done: three for each channel.
  const double n_operations = 6. * n_points * (form == Form::ritz ? 2 : d + 2) * (depth - 1) * width * width;
  state.counters["share_of_dgemm"] = {n_operations / dgemm_rate(),
                                      benchmark::Counter::kIsIterationInvariantRate};
}
} // namespace

BENCHMARK_CAPTURE(training_step, ritz, Form::ritz)
    ->ArgNames({"width", "depth", "dimension"})
    ->Args({32, 3, 2})
    ->Args({64, 4, 2})
    ->Args({32, 3, 10})
    ->Args({32, 3, 100})
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(training_step, pinn, Form::pinn)
    ->ArgNames({"width", "depth", "dimension"})
    ->Args({32, 3, 2})
    ->Args({64, 4, 2})
    ->Unit(benchmark::kMillisecond);
} // namespace dealnn

int main(int argc, char **argv)
{
  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  const dealnn::BlasThreads serial_blas(1);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
