// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/algebra/sparse.h>

#include <deal.II/lac/trilinos_vector.h>

#include <Epetra_FECrsMatrix.h>
#include <Epetra_MpiComm.h>

namespace dealnn
{
using DistributedVector = dealii::TrilinosWrappers::MPI::Vector;

inline dealii::IndexSet own_unknowns(const Index n)
{
  dealii::IndexSet own(n);
  own.add_range(own_share(n).first, own_share(n).second);
  return own;
}

/// The sum of the ranks' parts, with each rank's own rows.
inline std::unique_ptr<Epetra_CrsMatrix> distributed(
    const Eigen::Ref<const Eigen::SparseMatrix<double, Eigen::RowMajor>, Eigen::StandardCompressedFormat>
        &part,
    const dealii::IndexSet &rows, const dealii::IndexSet &columns)
{
  const Epetra_Map range = rows.make_trilinos_map(communicator());
  const int *starts = part.outerIndexPtr();
  std::vector<int> lengths;
  for (const auto row : rows)
    lengths.push_back(starts[row + 1] - starts[row]);
  auto matrix = std::make_unique<Epetra_FECrsMatrix>(Copy, range, lengths.data());
  for (int row = 0; row < part.rows(); ++row)
    if (starts[row + 1] > starts[row])
      matrix->InsertGlobalValues(row, starts[row + 1] - starts[row], part.valuePtr() + starts[row],
                                 part.innerIndexPtr() + starts[row]);
  matrix->GlobalAssemble(columns.make_trilinos_map(communicator()), range);
  return matrix;
}

inline DistributedVector distributed(const ConstVectorView &whole, const dealii::IndexSet &own)
{
  DistributedVector vector(own, communicator());
  std::copy_n(whole.data() + vector.local_range().first, own.n_elements(), vector.begin());
  return vector;
}

inline Vector gathered(const DistributedVector &vector)
{
  return stacked_over_ranks(Vector::Map(vector.begin(), vector.locally_owned_size()));
}

} // namespace dealnn
