// SPDX-License-Identifier: LGPL-2.1-or-later

// Writes the tables and the figures' data of Girault et al. 2024, and a convergence study, as CSV files.

#include <dealnn/driver/approximation.h>
#include <dealnn/output/files.h>
#include <dealnn/parameters/text.h>
#include <dealnn/theory/tanh.h>

#include <iostream>

namespace
{
using dealnn::AlphaRule;

template<typename Row>
std::string sampled(std::string text, const double from, const double to, const Row &row)
{
  constexpr int n = 400;
  for (int i = 0; i <= n; ++i)
    text += dealnn::joined(row(from + (to - from) * i / n), ",") + "\n";
  return text;
}

std::string table_1()
{
  std::string text = "k,p_k ascending,P_k,kappa_k,R_k\n";
  for (int k = 1; k <= 6; ++k)
  {
    const dealnn::TanhConstants constants = dealnn::tanh_constants(k);
    text += std::format("{},{},{:.7g},{:.7g},{:.7g}\n", k, dealnn::joined(dealnn::tanh_polynomial(k), " "),
                        constants.largest, constants.decays_from, constants.monotone_from);
  }
  return text;
}

std::string table_2()
{
  std::string text = "K,coefficients of z z^3 z^5 ...\n";
  for (int order = 0; order <= 5; ++order)
    text += std::format("{},{}\n", order, dealnn::joined(dealnn::polynomial_step_coefficients(order), " "));
  return text;
}

std::string figure_1()
{
  return sampled("delta,K=2 lambert,K=2 simple,K=2 2021,K=4 lambert,K=4 simple,K=4 2021\n", -11, -0.3,
                 [](const double exponent)
                 {
                   std::vector row{std::pow(10, exponent)};
                   for (const int k : {2, 4})
                     for (const AlphaRule rule : {AlphaRule::lambert, AlphaRule::simple, AlphaRule::de_ryck})
                     {
                       const dealnn::Theorem1 theorem{3, k + 1, k, row[0]};
                       row.push_back(theorem.rate(k, theorem.alpha(rule)));
                     }
                   return row;
                 });
}

std::string figure_2_derivatives()
{
  return sampled("x,tanh,k=1,k=2,k=3,k=4,k=5\n", -3, 3,
                 [](const double x)
                 {
                   std::vector row{x};
                   for (int k = 0; k <= 5; ++k)
                     row.push_back(dealnn::tanh_derivative(k, x));
                   return row;
                 });
}

std::string figure_2_polynomials()
{
  return sampled("X,p_1,p_2,p_3,p_4,p_5,p_6\n", -1, 1,
                 [](const double x)
                 {
                   std::vector row{x};
                   for (int k = 1; k <= 6; ++k)
                   {
                     const std::vector<double> p = dealnn::tanh_polynomial(k);
                     row.push_back(std::accumulate(p.rbegin(), p.rend(), 0.,
                                                   [x](const double sum, const double c)
                                                   { return sum * x + c; }));
                   }
                   return row;
                 });
}

std::string figure_3()
{
  return sampled("x,K=0,K=1,K=2,K=3\n", -0.5, 1.5,
                 [](const double x)
                 {
                   std::vector row{x};
                   for (int order = 0; order <= 3; ++order)
                     row.push_back((dealnn::polynomial_step(order, 0.4)(0, x) -
                                    dealnn::polynomial_step(order, 0.4)(0, x - 1)) /
                                   2);
                   return row;
                 });
}

/// The paper states no α for this figure; 4 shows the blending.
std::string figure_4()
{
  const dealnn::Box box{dealnn::Vector::Constant(1, -M_PI_4), dealnn::Vector::Constant(1, 9 * M_PI_4)};
  const dealnn::DifferentiableFormula sine(dealnn::parse_formula("sin(x)", {{}, 1}));
  const dealnn::WindowedPolynomial windowed({box, M_PI_2, {5}, dealnn::Step::tanh, 4}, 2, sine,
                                            dealnn::LocalPolynomials::taylor);
  return sampled("x,sine,windowed\n", 0, 2 * M_PI,
                 [&](const double x)
                 {
                   return std::vector{x, std::sin(x),
                                      windowed.derivatives(dealnn::Matrix::Constant(1, 1, x), 0)(0, 0)};
                 });
}

std::string convergence()
{
  std::string text = "delta,k,network_error,fem_error,bound\n";
  dealnn::ConstructionOptions options;
  options.derivatives = 2;
  for (int n = 4; n <= 128; n *= 2)
  {
    options.cell_size = 1. / n;
    const dealnn::Summary summary = dealnn::approximate({"", "sin(2*pi*x)"}, options, std::nullopt).summary;
    for (int k = 0; k <= options.derivatives; ++k)
      text += std::format("{},{},{:.6g},{:.6g},{:.6g}\n", 1. / n, k, summary.orders[k].at("network_error"),
                          summary.orders[k].at("reference_error"), summary.orders[k].at("bound"));
  }
  return text;
}
} // namespace

int main(int argc, char **argv)
{
  const std::string folder = argc > 1 ? argv[1] : "output/paper";
  dealnn::write_files(folder, {{"table-1.csv", table_1()},
                               {"table-2.csv", table_2()},
                               {"figure-1.csv", figure_1()},
                               {"figure-2-derivatives.csv", figure_2_derivatives()},
                               {"figure-2-polynomials.csv", figure_2_polynomials()},
                               {"figure-3.csv", figure_3()},
                               {"figure-4.csv", figure_4()},
                               {"convergence.csv", convergence()}});
  std::cout << "Wrote " << folder << "\n";
}
