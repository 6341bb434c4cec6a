// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/limits.h>
#include <dealnn/formula/parser.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <muParser.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace dealnn
{
namespace
{
using Arguments = std::vector<Expression>;

struct Function
{
  std::string name;
  /// -1 for any number.
  int n_arguments;
  std::function<Expression(const Arguments &)> build;
};

std::vector<Function> make_functions()
{
  using O = Operation;
  const auto fold = [](auto combine)
  { return [combine](const Arguments &a) { return std::ranges::fold_left_first(a, combine).value(); }; };
  const auto sum = fold(std::plus<>());
  std::vector<Function> functions = {
      {"-", 1, [](const Arguments &a) { return -a[0]; }},
      {"+", 1, [](const Arguments &a) { return a[0]; }},
      {"if", 3, [](const Arguments &a) { return select(a[0], a[1], a[2]); }},
      {"pow", 2, [](const Arguments &a) { return pow(a[0], a[1]); }},
      {"atan2", 2, [](const Arguments &a) { return Expression::apply(O::atan2, a); }},
      {"log2", 1, [](const Arguments &a) { return call(O::log, a[0]) / M_LN2; }},
      {"log10", 1, [](const Arguments &a) { return call(O::log, a[0]) / M_LN10; }},
      {"ceil", 1, [](const Arguments &a) { return -call(O::floor, -a[0]); }},
      {"cot", 1, [](const Arguments &a) { return 1. / call(O::tan, a[0]); }},
      {"csc", 1, [](const Arguments &a) { return 1. / call(O::sin, a[0]); }},
      {"sec", 1, [](const Arguments &a) { return 1. / call(O::cos, a[0]); }},
      {"min", -1, fold(smaller)},
      {"max", -1, fold(larger)},
      {"sum", -1, sum},
      {"avg", -1, [sum](const Arguments &a) { return sum(a) / static_cast<double>(a.size()); }}};
  const std::vector<std::pair<std::string, O>> plain = {
      {"sqrt", O::sqrt},   {"abs", O::abs},   {"sign", O::sign}, {"floor", O::floor}, {"rint", O::rint},
      {"int", O::rint},    {"exp", O::exp},   {"log", O::log},   {"ln", O::log},      {"sin", O::sin},
      {"cos", O::cos},     {"tan", O::tan},   {"asin", O::asin}, {"acos", O::acos},   {"atan", O::atan},
      {"sinh", O::sinh},   {"cosh", O::cosh}, {"tanh", O::tanh}, {"asinh", O::asinh}, {"acosh", O::acosh},
      {"atanh", O::atanh}, {"erf", O::erf},   {"erfc", O::erfc}};
  for (const auto &[name, operation] : plain)
    functions.push_back({name, 1, [operation](const Arguments &a) { return call(operation, a[0]); }});
  return functions;
}

const std::vector<Function> &functions()
{
  static const std::vector<Function> all = make_functions();
  return all;
}

/// muparser only parses. Each callback is a stand-in whose user data say which function was meant.
template<typename... Values>
double stand_in(void * /*function*/, Values... /*values*/)
{
  return 0;
}

double negation(double /*value*/)
{
  return 0;
}

double identity(double /*value*/)
{
  return 1;
}

void define_functions(mu::Parser &parser)
{
  parser.ClearFun();
  parser.ClearInfixOprt();
  parser.DefineInfixOprt("-", negation);
  parser.DefineInfixOprt("+", identity);
  for (auto function = functions().begin() + 2; function != functions().end(); ++function)
  {
    void *data = const_cast<Function *>(&*function);
    if (function->n_arguments == 1)
      parser.DefineFunUserData(function->name, stand_in<double>, data);
    else if (function->n_arguments == 2)
      parser.DefineFunUserData(function->name, stand_in<double, double>, data);
    else if (function->n_arguments == 3)
      parser.DefineFunUserData(function->name, stand_in<double, double, double>, data);
    else
      parser.DefineFunUserData(function->name, stand_in<const double *, int>, data);
  }
}

std::map<std::string, Expression> names_in(const Scope &scope)
{
  std::map<std::string, Expression> names{
      {"pi", M_PI}, {"Pi", M_PI}, {"PI", M_PI}, {"_pi", M_PI}, {"_e", M_E}};
  Expression squared_radius;
  for (int axis = 0; axis < scope.dimension; ++axis)
  {
    std::vector<std::string> axis_names{std::format("x{}", axis + 1)};
    if (axis < 3)
      axis_names.emplace_back(1, "xyz"[axis]);
    for (const std::string &name : axis_names)
    {
      names[name] = coordinate(axis);
      if (scope.has_normal)
        names["n" + name] = normal(axis);
      if (scope.jet == Scope::slopes)
        names["u" + name] = Variable{Variable::jet, 1 + axis};
    }
    squared_radius = squared_radius + coordinate(axis) * coordinate(axis);
  }
  if (scope.jet != Scope::no_jet)
    names["u"] = Variable{Variable::jet, 0};
  if (scope.has_time)
    names["t"] = coordinate(scope.dimension);
  if (scope.dimension > 0)
    names["r"] = call(Operation::norm, squared_radius);
  for (const auto &[name, value] : scope.constants)
    names[name] = value;
  return names;
}

Expression binary(const mu::ECmdCode code, const Expression &a, const Expression &b)
{
  switch (code)
  {
    case mu::cmADD: return a + b;
    case mu::cmSUB: return a - b;
    case mu::cmMUL: return a * b;
    case mu::cmDIV: return a / b;
    case mu::cmPOW: return pow(a, b);
    case mu::cmLT: return less(a, b);
    case mu::cmGT: return less(b, a);
    case mu::cmLE: return Expression::apply(Operation::less_equal, {a, b});
    case mu::cmGE: return Expression::apply(Operation::less_equal, {b, a});
    case mu::cmEQ: return Expression::apply(Operation::equal, {a, b});
    case mu::cmNEQ: return 1. - Expression::apply(Operation::equal, {a, b});
    case mu::cmLAND: return select(a, select(b, 1., 0.), 0.);
    case mu::cmLOR: return select(a, 1., select(b, 1., 0.));
    default: throw InputError("'=' assigns; compare with '=='");
  }
}

Expression from_byte_code(const mu::SToken *token, const std::map<const double *, Expression> &variables)
{
  Arguments stack;
  const auto pop = [&](const int n)
  {
    Arguments top(stack.end() - n, stack.end());
    stack.resize(stack.size() - n);
    return top;
  };
  // The places in the stack that hold the result of <, <=, > or >=.
  std::set<std::size_t> orderings;
  for (; token->Cmd != mu::cmEND; ++token)
  {
    const bool is_ordering =
        std::ranges::contains(std::array{mu::cmLT, mu::cmGT, mu::cmLE, mu::cmGE}, token->Cmd);
    require(!is_ordering || !orderings.contains(stack.size() - 2),
            "comparisons cannot be chained; write 'a < x && x < b' for 'a < x < b'");
    if (token->Cmd == mu::cmVAL)
      stack.emplace_back(token->Val.data2);
    else if (token->Cmd == mu::cmVAR)
      stack.push_back(variables.at(token->Val.ptr));
    else if (token->Cmd == mu::cmENDIF)
      stack.push_back(Expression::apply(Operation::select, pop(3)));
    else if (token->Cmd == mu::cmFUNC)
    {
      const auto *function = static_cast<const Function *>(token->Fun.cb._pUserData);
      if (function == nullptr)
        function = &functions()[static_cast<std::size_t>(token->Fun.cb.call_fun<1>(0.))];
      stack.push_back(function->build(pop(std::abs(token->Fun.argc))));
    }
    else if (token->Cmd != mu::cmIF && token->Cmd != mu::cmELSE)
    {
      const Arguments operands = pop(2);
      stack.push_back(binary(token->Cmd, operands[0], operands[1]));
    }
    orderings.erase(orderings.lower_bound(stack.size() - 1), orderings.end());
    if (is_ordering)
      orderings.insert(stack.size() - 1);
  }
  require(stack.size() == 1, "a comma stands outside a function's arguments; write decimals with a point");
  return stack[0];
}

std::string explain(const mu::ParserError &error, const Scope &scope)
{
  std::smatch name;
  if (error.GetCode() != mu::ecUNASSIGNABLE_TOKEN ||
      !std::regex_search(error.GetToken(), name, std::regex(R"(^[A-Za-z_]\w{0,99})")))
    return error.GetMsg();
  if (std::regex_match(name.str(), std::regex(R"(n?([xyz]|x\d+)|r|t)")))
  {
    if (scope.dimension == 0)
      return std::format("a number is needed here, so '{}' cannot be used", name.str());
    if (name.str()[0] == 'n' && !scope.has_normal)
      return std::format("the normal '{}' exists only on boundaries", name.str());
    if (name.str() == "t")
      return "there is no 't' in a steady problem";
    return std::format("there is no '{}' in dimension {}", name.str(), scope.dimension);
  }
  if (scope.jet == Scope::value && std::regex_match(name.str(), std::regex("u[xyz]")))
    return std::format("only a Source may use the slope '{}'", name.str());
  return std::format("unknown name '{}'; constants are defined by the key 'Constants'", name.str());
}
} // namespace

Expression parse_formula(const std::string &text, const Scope &scope)
{
  try
  {
    mu::Parser parser;
    parser.EnableOptimizer(false);
    parser.ClearConst();
    define_functions(parser);
    const auto names = names_in(scope);
    std::vector<double> storage(names.size());
    std::map<const double *, Expression> variables;
    for (const auto &[name, expression] : names)
    {
      double *place = &storage[variables.size()];
      parser.DefineVar(name, place);
      variables[place] = expression;
    }
    // deal.II's users write & and | for the logical operators, and may put a blank before a parenthesis.
    std::string spelt;
    for (std::size_t i = 0; i < text.size(); ++i)
    {
      if (text[i] == '(')
        spelt.erase(spelt.find_last_not_of(" \t") + 1);
      spelt += text[i];
      if ((text[i] == '&' || text[i] == '|') && text[i + 1] != text[i] && (i == 0 || text[i - 1] != text[i]))
        spelt += text[i];
    }
    parser.SetExpr(spelt);
    parser.Eval();
    return from_byte_code(parser.GetByteCode().GetBase(), variables);
  }
  catch (const mu::ParserError &error)
  {
    throw InputError(std::format("cannot read '{:.200}': {:.200}", text, explain(error, scope)));
  }
  catch (const InputError &error)
  {
    throw InputError(std::format("cannot read '{:.200}': {}", text, error.what()));
  }
}

double parse_number(const std::string &text, const Constants &constants)
{
  // Setting muparser up takes a thousand times as long as reading a plain number.
  double value = 0;
  if (const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      error != std::errc() || end != text.data() + text.size() || !std::isfinite(value))
    value = parse_formula(text, {constants, 0, false}).constant().value();
  if (!std::isfinite(value))
    throw InputError(std::format("'{}' is not a finite number", text));
  return value;
}

namespace
{
std::vector<std::string> definitions_in(const std::string &text)
{
  std::vector<std::string> all;
  for (const std::string &group : split_list(text, ';'))
    all.append_range(split_list(group, ','));
  return all;
}

std::string name_in(const std::string &definition)
{
  return definition.substr(0, definition.find_first_of("= \t"));
}
} // namespace

std::string merged_constants(const std::string &before, const std::string &after)
{
  std::vector<std::string> all = definitions_in(before), added;
  for (const std::string &definition : definitions_in(after))
    if (const auto old = std::ranges::find(all, name_in(definition), name_in); old == all.end())
      added.push_back(definition);
    else
    {
      // It may use the new names that came before it.
      *old = definition;
      all.insert_range(old, std::exchange(added, {}));
    }
  all.append_range(added);
  return joined(all, ", ");
}

Constants parse_constants(const std::string &text)
{
  Constants constants;
  for (const std::string &definition : definitions_in(text))
  {
    const std::size_t equals = definition.find('=');
    const std::string name = name_in(definition);
    if (equals == std::string::npos || definition.find_first_not_of(" \t", name.size()) != equals ||
        name.size() > max_name_length || !std::regex_match(name, std::regex(R"([A-Za-z]\w*)")))
      throw InputError(std::format("expected 'name = number', not '{}' in '{}'; write decimals with a point",
                                   definition, text));
    if (std::regex_match(name, std::regex(R"(n?([xyz]|x\d+)|r|t|pi|Pi|PI|exact)")) ||
        std::ranges::contains(functions(), name, &Function::name))
      throw InputError(std::format("'{}' is the name of a variable or function; choose another", name));
    if (!constants.emplace(name, parse_number(definition.substr(equals + 1), constants)).second)
      throw InputError(std::format("'{}' is defined twice", name));
  }
  return constants;
}

std::vector<std::vector<double>> parse_rows(const std::string &text, const Constants &constants)
{
  std::vector<std::vector<double>> rows;
  for (const std::string &row : split_list(text, ';'))
  {
    rows.emplace_back();
    for (const std::string &entry : split_list(row, ','))
      rows.back().push_back(parse_number(entry, constants));
  }
  return rows;
}
} // namespace dealnn
