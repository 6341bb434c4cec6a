// SPDX-License-Identifier: LGPL-2.1-or-later

#include "trace.h"

#include <dealnn/parameters/input_error.h>

#include <numeric>

namespace dealnn
{
namespace
{
using TensorShape = Tensor::Shape;
using Entries = std::vector<Expression>;
using EntryFormula = std::function<Expression(const Entries &, const Call &)>;

Expression softplus(const Expression &a)
{
  return call(Operation::softplus, a);
}

Expression gelu(const Expression &a, const Call &node)
{
  const bool is_approximate = node.texts.contains("approximate") && node.texts.at("approximate") == "tanh";
  return a * (is_approximate ? sigmoid(2 * std::sqrt(M_2_PI) * (a + 0.044715 * a * a * a))
                             : normal_distribution(a));
}

Expression where(const Entries &x, const Call &node)
{
  constexpr double linear_from = 20; // PyTorch's softplus switches to its asymptote here, 2e-9 away from it.
  const Expression &smooth = x.at(2).operation() == Operation::divide ? x[2].arguments()[0] : x[2];
  const bool is_softplus =
      smooth.operation() == Operation::softplus && x[0].operation() == Operation::less &&
      x[0].arguments()[0].constant() >= linear_from &&
      x[0].arguments()[1].identity() == smooth.arguments()[0].identity() &&
      (x[1] * (&smooth == &x[2] ? 1. : x[2].arguments()[1])).identity() == smooth.arguments()[0].identity();
  node.trace.n_comparisons -= is_softplus ? 1 : 0;
  return is_softplus ? x[2] : select(x[0], x[1], x[2]);
}

Tensor elementwise(const Call &node, const EntryFormula &formula)
{
  TensorShape shape = node.input(0).shape;
  for (std::size_t i = 1; i < node.inputs.size(); ++i)
    shape = node.has(i) ? broadcast(shape, node.input(i).shape) : shape;
  Entries arguments(node.inputs.size());
  return Tensor::generate(shape,
                          [&](const TensorShape &position)
                          {
                            for (std::size_t i = 0; i < arguments.size(); ++i)
                              arguments[i] = node.has(i) ? node.input(i).at(position) : 0.;
                            return formula(arguments, node);
                          });
}

using Fold = std::function<Expression(const Expression &, const Expression &)>;

/// In pairs, which keeps the expression shallow.
Expression fold(Entries terms, const Fold &combine)
{
  for (std::size_t stride = 1; stride < terms.size(); stride *= 2)
    for (std::size_t i = 0; i + stride < terms.size(); i += 2 * stride)
      terms[i] = combine(terms[i], terms[i + stride]);
  return terms.at(0);
}

Expression sum(const Entries &terms)
{
  return fold(terms, std::plus<>());
}
Expression mean(const Entries &terms)
{
  return sum(terms) / static_cast<double>(terms.size());
}

Entries squares(Entries terms)
{
  for (Expression &term : terms)
    term = term * term;
  return terms;
}

Tensor reduced(const Tensor &tensor, const TensorShape &axes, const bool keeps_axes,
               const std::function<Expression(const Entries &)> &reduce)
{
  TensorShape outer = tensor.shape, inner(tensor.rank(), 1), kept;
  const std::set<int> chosen = Tensor::axes_of(axes, tensor.rank());
  for (int axis = 0; axis < tensor.rank(); ++axis)
    if (axes.empty() || chosen.contains(axis))
      std::swap(outer[axis], inner[axis]);
    else
      kept.push_back(outer[axis]);
  const auto reduce_from = [&](const TensorShape &start)
  {
    const auto term = [&](TensorShape position)
    {
      std::ranges::transform(position, start, position.begin(), std::plus<>());
      return tensor.at(position);
    };
    return reduce(Tensor::generate(inner, term).entries);
  };
  Tensor result = Tensor::generate(outer, reduce_from);
  result.shape = keeps_axes ? outer : kept;
  return result;
}

Tensor matrix_product(Tensor a, Tensor b, Trace &trace)
{
  const auto is_constant = [](const Tensor &t)
  { return std::ranges::all_of(t.entries, [](const Expression &e) { return e.constant().has_value(); }); };
  if (a.rank() == 2 && b.rank() == 2 && is_constant(a) && !is_constant(b))
    return transposed(matrix_product(transposed(b, {1, 0}), transposed(a, {1, 0}), trace), {1, 0});
  if (a.rank() < 1 || b.rank() < 1 || b.rank() > 2 || a.shape.back() != b.shape[0] || b.entries.empty() ||
      !is_constant(b))
    throw InputError("it needs matching shapes, and a matrix or vector of weights as one factor");
  const Index n = b.shape[0], m = b.rank() == 2 ? b.shape[1] : 1;
  const Matrix weights = Matrix::NullaryExpr(n, m, [&](const Index i, const Index j)
                                             { return *b.entries[i * m + j].constant(); });
  Tensor result{{a.shape.begin(), a.shape.end() - 1}, {}};
  result.shape.insert(result.shape.end(), b.shape.begin() + 1, b.shape.end());
  result.entries.reserve(Tensor::size_of(result.shape));
  for (auto row = a.entries.begin(); row != a.entries.end(); row += n)
    result.entries.append_range(trace.product({row, row + n}, weights));
  return result;
}

Tensor gemm(const Call &node)
{
  const auto factor = [&](const int i, const char *flag)
  { return transposed(node.input(i), node.integer(flag, 0) != 0 ? TensorShape{1, 0} : TensorShape{0, 1}); };
  const Tensor product = matrix_product(factor(0, "transA"), factor(1, "transB"), node.trace);
  Call addition = node;
  addition.inputs = {&product, node.has(2) ? &node.input(2) : nullptr};
  return elementwise(addition, [](const Entries &x, const Call &own)
                     { return own.number("alpha", 1) * x[0] + own.number("beta", 1) * x[1]; });
}

Tensor layer_normalisation(const Call &node)
{
  const Tensor &x = node.input(0);
  const int first = Tensor::axis_of(node.integer("axis", -1), x.rank());
  TensorShape axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  const Tensor means = reduced(x, axes, true, mean);
  const Tensor centred = Tensor::generate(x.shape, [&](const TensorShape &position)
                                          { return x.at(position) - means.at(position); });
  const Tensor variances =
      reduced(centred, axes, true, [](const Entries &terms) { return mean(squares(terms)); });
  Call scaling = node;
  scaling.inputs = {&centred, &variances, &node.input(1), node.has(2) ? &node.input(2) : nullptr};
  return elementwise(scaling, [](const Entries &e, const Call &own)
                     { return e[0] / sqrt(e[1] + own.number("epsilon", 1e-5F)) * e[2] + e[3]; });
}

std::map<std::string, EntryFormula> formulas()
{
  using C = const Call &;
  using E = const Entries &;
  const auto elu = [](const Expression &x, const double alpha)
  { return select(less(0., x), x, alpha * (call(Operation::exp, x) - 1.)); };
  std::map<std::string, EntryFormula> all{
      {"Add", [](E x, C) { return x[0] + x.at(1); }},
      {"Sub", [](E x, C) { return x[0] - x.at(1); }},
      {"Mul", [](E x, C) { return x[0] * x.at(1); }},
      {"Div", [](E x, C) { return x[0] / x.at(1); }},
      {"Pow", [](E x, C) { return pow(x[0], x.at(1)); }},
      {"Reciprocal", [](E x, C) { return 1. / x[0]; }},
      {"Sum", [](E x, C) { return sum(x); }},
      {"Mean", [](E x, C) { return mean(x); }},
      {"Max", [](E x, C) { return fold(x, larger); }},
      {"Min", [](E x, C) { return fold(x, smaller); }},
      {"Identity", [](E x, C) { return x[0]; }},
      {"Sigmoid", [](E x, C) { return sigmoid(x[0]); }},
      {"Softplus", [](E x, C) { return softplus(x[0]); }},
      {"Gelu", [](E x, C node) { return gelu(x[0], node); }},
      {"Mish", [](E x, C) { return x[0] * call(Operation::tanh, softplus(x[0])); }},
      {"Softsign", [](E x, C) { return x[0] / (1. + call(Operation::abs, x[0])); }},
      {"Relu", [](E x, C) { return larger(x[0], 0.); }},
      {"LeakyRelu",
       [](E x, C node) { return select(less(x[0], 0.), node.number("alpha", 0.01F) * x[0], x[0]); }},
      {"PRelu", [](E x, C) { return select(less(x[0], 0.), x.at(1) * x[0], x[0]); }},
      {"Elu", [elu](E x, C node) { return elu(x[0], node.number("alpha", 1)); }},
      {"Selu",
       [elu](E x, C node)
       {
         return node.number("gamma", 1.05070102214813232) *
                elu(x[0], node.number("alpha", 1.67326319217681885));
       }},
      {"Clip",
       [](E x, C node)
       {
         const Expression above = node.has(1) ? larger(x[0], x[1]) : x[0];
         return node.has(2) ? smaller(above, x[2]) : above;
       }},
      {"Less", [](E x, C node) { return node.trace.counted(less(x[0], x.at(1))); }},
      {"Greater", [](E x, C node) { return node.trace.counted(less(x.at(1), x[0])); }},
      {"LessOrEqual", [](E x, C node) { return 1. - node.trace.counted(less(x.at(1), x[0])); }},
      {"GreaterOrEqual", [](E x, C node) { return 1. - node.trace.counted(less(x[0], x.at(1))); }},
      {"Equal",
       [](E x, C node) { return node.trace.counted(Expression::apply(Operation::equal, {x[0], x.at(1)})); }},
      {"Where", where}};
  const std::map<std::string, Operation> functions{
      {"Neg", Operation::negate},  {"Abs", Operation::abs},     {"Sqrt", Operation::sqrt},
      {"Exp", Operation::exp},     {"Log", Operation::log},     {"Sin", Operation::sin},
      {"Cos", Operation::cos},     {"Tan", Operation::tan},     {"Asin", Operation::asin},
      {"Acos", Operation::acos},   {"Atan", Operation::atan},   {"Sinh", Operation::sinh},
      {"Cosh", Operation::cosh},   {"Tanh", Operation::tanh},   {"Asinh", Operation::asinh},
      {"Acosh", Operation::acosh}, {"Atanh", Operation::atanh}, {"Erf", Operation::erf}};
  for (const auto &[name, operation] : functions)
    all[name] = [operation](E x, C) { return call(operation, x[0]); };
  return all;
}
} // namespace

Operators arithmetic_operators()
{
  Operators all{
      {"MatMul", [](const Call &node)
       { return std::vector{matrix_product(node.input(0), node.input(1), node.trace)}; }},
      {"Gemm", [](const Call &node) { return std::vector{gemm(node)}; }},
      {"LayerNormalization", [](const Call &node) { return std::vector{layer_normalisation(node)}; }}};
  for (const auto &[name, formula] : formulas())
    all[name] = [formula](const Call &node) { return std::vector{elementwise(node, formula)}; };
  const std::map<std::string, std::function<Expression(const Entries &)>> reductions{
      {"ReduceSum", sum},
      {"ReduceMean", mean},
      {"ReduceProd", [](const Entries &terms) { return fold(terms, std::multiplies<>()); }},
      {"ReduceSumSquare", [](const Entries &terms) { return sum(squares(terms)); }},
      {"ReduceL2", [](const Entries &terms) { return call(Operation::norm, sum(squares(terms))); }}};
  for (const auto &[name, reduce] : reductions)
    all[name] = [reduce](const Call &node)
    {
      const TensorShape axes = node.list("axes", 1);
      // Over no axis, each entry is reduced by itself.
      const auto alone = [&](const Entries &x, const Call &) { return reduce({x[0]}); };
      Call unary = node;
      unary.inputs.resize(1);
      return std::vector{axes.empty() && node.integer("noop_with_empty_axes", 0) != 0
                             ? elementwise(unary, alone)
                             : reduced(node.input(0), axes, node.integer("keepdims", 1) != 0, reduce)};
    };
  return all;
}
} // namespace dealnn
