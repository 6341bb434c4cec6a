// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/assessment/foreign.h>
#include <dealnn/dealnn.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/driver/mesh_windows.h>
#include <dealnn/output/files.h>
#include <dealnn/reference/element_file.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// A user's function. deal.II returns zeros for derivatives that a function lacks, so only its gradient is
/// asked for, and that is checked.
template<int dim>
class FunctionField : public Field
{
public:
  FunctionField(const dealii::Function<dim> &function, const Mesh &mesh) : function(function), mesh(mesh) {}

  Matrix evaluate(const Points &points, const Channels::Kind kind) const override
  {
    std::vector<dealii::Point<dim>> list(points.size());
    for (Index q = 0; q < points.size(); ++q)
      for (int axis = 0; axis < dim; ++axis)
        list[q][axis] = points.x(q, axis);
    std::vector<double> values(list.size());
    std::vector<dealii::Tensor<1, dim>> gradients(kind == Channels::value ? 0 : list.size());
    // Users' functions need not be safe to call from many threads.
    const std::lock_guard lock(mutex);
    try
    {
      function.value_list(list, values);
      if (kind != Channels::value)
        function.gradient_list(list, gradients);
    }
    catch (const dealii::ExceptionBase &)
    {
      // On curved meshes, FEFieldFunction's lists miss points at and near the boundary.
      for (Index q = 0; q < points.size(); ++q)
      {
        const dealii::Point<dim> point = just_inside(points.x.row(q));
        values[q] = function.value(point);
        if (kind != Channels::value)
          gradients[q] = function.gradient(point);
      }
    }
    Matrix jet(points.size(), kind == Channels::value ? 1 : 1 + dim);
    jet.col(0) = Vector::Map(values.data(), points.size());
    for (Index q = 0; q < gradients.size(); ++q)
      for (int axis = 0; axis < dim; ++axis)
        jet(q, 1 + axis) = gradients[q][axis];
    return jet;
  }

  bool is_smooth() const override { return false; }

private:
  dealii::Point<dim> just_inside(const Vector &x) const
  {
    const Mesh::Location location = mesh.locate(x, 1e-3).value();
    const Matrix inside = mesh.cells[location.cell].at(
        mesh.unit().pulled_inside(location.unit_point, 1e-9).head(dim).transpose());
    dealii::Point<dim> point;
    for (int axis = 0; axis < dim; ++axis)
      point[axis] = inside(0, axis);
    return point;
  }

  const dealii::Function<dim> &function;
  const Mesh &mesh;
  mutable std::mutex mutex;
};

template<int dim>
std::unique_ptr<SharedWork> shared_work_for(const dealii::Triangulation<dim> &triangulation)
{
  return triangulation.get_communicator() == MPI_COMM_SELF
             ? nullptr
             : std::make_unique<SharedWork>(triangulation.get_communicator());
}

/// Null unless the field's windows follow cells just like the domain's.
std::shared_ptr<const ElementField> on_same_cells(const Field &field, const Domain &domain)
try
{
  const auto *of_elements = dynamic_cast<const ElementField *>(&field);
  return of_elements != nullptr ? element_field_from_json(to_json(*of_elements), domain) : nullptr;
}
catch (const InputError &)
{
  return nullptr;
}

void check_gradient(const Field &field, const Mesh &mesh)
{
  double miss = 0, size = 0;
  for (std::size_t cell = 0; cell < mesh.cells.size(); cell += 1 + mesh.cells.size() / 16)
    for (const double at : {0.2137, 0.5871})
    {
      const Points points(mesh.cells[cell].map(Grid(mesh.dimension(), Array::LinSpaced(2, at, at + 1e-5))));
      const Matrix jet = field.evaluate(points, Channels::gradient);
      for (Index q = 1; q < points.size(); ++q)
      {
        const double rise = jet(q, 0) - jet(0, 0);
        miss += std::abs(
            rise -
            (jet.row(q) + jet.row(0)).tail(mesh.dimension()).dot(points.x.row(q) - points.x.row(0)) / 2);
        size += 1e-2 * std::abs(rise) + 1e-12 * std::abs(jet(0, 0));
      }
    }
  if (!(miss <= size))
    throw InputError("the function's gradient() is missing or does not match its value()");
}
} // namespace

template<int dim>
Matrix NetworkFunction<dim>::jets(const std::vector<dealii::Point<dim>> &points,
                                  const Channels::Kind kind) const
{
  Matrix x(points.size(), dim), result(points.size(), Channels{dim, kind}.size());
  std::map<int, std::vector<Index>> by_region;
  for (Index q = 0; q < x.rows(); ++q)
  {
    for (int axis = 0; axis < dim; ++axis)
      x(q, axis) = points[q][axis];
    by_region[field->is_piecewise() ? equation->domain.locate(x.row(q)).value_or(0) : 0].push_back(q);
  }
  for (const auto &[region, rows] : by_region)
    result(rows, Eigen::all) = field->evaluate(Points(x(rows, Eigen::all), {region}), kind);
  return result;
}

template<int dim>
double NetworkFunction<dim>::value(const dealii::Point<dim> &point, unsigned int /*component*/) const
{
  return jets({point}, Channels::value)(0, 0);
}

template<int dim>
dealii::Tensor<1, dim> NetworkFunction<dim>::gradient(const dealii::Point<dim> &point,
                                                      unsigned int /*component*/) const
{
  std::vector<dealii::Tensor<1, dim>> gradients(1);
  gradient_list({point}, gradients);
  return gradients[0];
}

template<int dim>
dealii::SymmetricTensor<2, dim> NetworkFunction<dim>::hessian(const dealii::Point<dim> &point,
                                                              unsigned int /*component*/) const
{
  const Matrix jet = jets({point}, Channels::hessian);
  dealii::SymmetricTensor<2, dim> result;
  for (int i = 0, channel = 1 + dim; i < dim; ++i)
    for (int j = i; j < dim; ++j)
      result[i][j] = jet(0, channel++);
  return result;
}

template<int dim>
double NetworkFunction<dim>::laplacian(const dealii::Point<dim> &point, unsigned int /*component*/) const
{
  return jets({point}, Channels::laplacian)(0, 1 + dim);
}

template<int dim>
void NetworkFunction<dim>::value_list(const std::vector<dealii::Point<dim>> &points,
                                      std::vector<double> &values, unsigned int /*component*/) const
{
  Vector::Map(values.data(), static_cast<Index>(values.size())) = jets(points, Channels::value);
}

template<int dim>
void NetworkFunction<dim>::gradient_list(const std::vector<dealii::Point<dim>> &points,
                                         std::vector<dealii::Tensor<1, dim>> &gradients,
                                         unsigned int /*component*/) const
{
  const Matrix jet = jets(points, Channels::gradient);
  for (Index q = 0; q < jet.rows(); ++q)
    for (int axis = 0; axis < dim; ++axis)
      gradients[q][axis] = jet(q, 1 + axis);
}

template<int dim>
Result<dim> solve(const dealii::Triangulation<dim> &triangulation, const dealii::Mapping<dim> &mapping,
                  const PoissonProblem &problem, const Options &options)
{
  const auto shared = shared_work_for(triangulation);
  options.check();
  const Options timed = with_clock(options);
  const auto equation =
      std::make_shared<PoissonEquation>(mesh_of(triangulation, mapping), problem, options.tolerance,
                                        may_get_mesh_windows(!problem.term, options));
  const Solution solution = solve(*equation, timed);
  return {{solution.network, equation},
          solution.summary,
          [save = solution.save](const std::filesystem::path &file)
          {
            if (!save)
              throw InputError("an ONNX model cannot be saved as a network.json");
            write_files(file.parent_path(), {{file.filename(), save().dump()}});
          }};
}

template<int dim>
Summary assess(const dealii::Function<dim> &function, const dealii::Triangulation<dim> &triangulation,
               const dealii::Mapping<dim> &mapping, const PoissonProblem &problem, const Options &options)
{
  const auto shared = shared_work_for(triangulation);
  options.check();
  if (function.n_components != 1)
    throw InputError("the function must have one component");
  const BlasThreads serial_blas(1);
  const Stopwatch stopwatch;
  const auto *own = dynamic_cast<const NetworkFunction<dim> *>(&function);
  const bool has_mesh_windows =
      own != nullptr && dynamic_cast<const ElementField *>(own->field.get()) != nullptr;
  const PoissonEquation equation(mesh_of(triangulation, mapping), problem, options.tolerance,
                                 has_mesh_windows);
  Judge judge(equation, options);

  Summary summary;
  const auto *network = own != nullptr ? dynamic_cast<const Network *>(own->field.get()) : nullptr;
  if (network != nullptr &&
      (!network->is_piecewise() || own->equation->domain.has_regions_of(equation.domain)))
    summary = judge.assess(final_candidate(*network, equation.domain, options.tolerance));
  else if (const auto moved = own != nullptr ? on_same_cells(*own->field, equation.domain) : nullptr)
    summary = assess_on_its_elements(*moved, judge);
  else
  {
    const FunctionField<dim> field(function, *equation.domain.mesh());
    check_gradient(field, *equation.domain.mesh());
    summary = judge.assess({field, probed_partition(field, equation.domain), true, false});
  }
  summary.seconds["total"] = stopwatch.seconds();
  return summary;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEALNN_INSTANTIATE(dim)                                                                              \
  template class NetworkFunction<dim>;                                                                       \
  template Result<dim> solve(const dealii::Triangulation<dim> &, const dealii::Mapping<dim> &,               \
                             const PoissonProblem &, const Options &);                                       \
  template Summary assess(const dealii::Function<dim> &, const dealii::Triangulation<dim> &,                 \
                          const dealii::Mapping<dim> &, const PoissonProblem &, const Options &);
// NOLINTEND(bugprone-macro-parentheses)
DEALNN_INSTANTIATE(1)
DEALNN_INSTANTIATE(2)
DEALNN_INSTANTIATE(3)
} // namespace dealnn
