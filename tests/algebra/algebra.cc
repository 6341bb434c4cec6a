// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/element_sum.h>
#include <dealnn/algebra/scratch.h>

namespace dealnn
{
namespace
{
Matrix random_matrix(const Index rows, const Index columns, Dice &dice)
{
  return Matrix::NullaryExpr(rows, columns, [&] { return dice.real(-1, 1); });
}

// The sizes lie on both sides of each threshold for tiles.
TEST(Dense, ProductsOfAnyShapeAgreeWithEigens)
{
  for (int draw = 0; draw < 30; ++draw)
  {
    Dice dice(draw);
    const Index m = dice.whole(1, 330), n = dice.whole(1, 330), k = dice.whole(1, 600);
    const Matrix a = random_matrix(m, k, dice), b = random_matrix(k, n, dice),
                 start = random_matrix(m, n, dice), expected = start + a * b;
    for (const Transpose transpose : {Transpose::none, Transpose::first, Transpose::second})
    {
      Matrix c = start;
      multiply(transpose == Transpose::first ? Matrix(a.transpose()) : a,
               transpose == Transpose::second ? Matrix(b.transpose()) : b, c, transpose, 1);
      EXPECT_TRUE(c.isApprox(expected, 1e-13)) << "draw " << draw;
    }
    AlignedMatrix aligned(k, n);
    aligned.topRows(k) = b;
    Matrix gram = Matrix::Identity(n, n);
    add_gram(aligned, 1, gram);
    add_gram(b, 1, gram);
    add_gram(b, -0.5, gram);
    EXPECT_TRUE(Matrix(gram.selfadjointView<Eigen::Lower>())
                    .isApprox(Matrix::Identity(n, n) + 1.5 * b.transpose() * b, 1e-13))
        << "draw " << draw;
  }
}

TEST(ElementSum, AssemblesAndSolvesAsTheFullMatrixDoes)
{
  for (int draw = 0; draw < 40; ++draw)
  {
    Dice dice(draw);
    const bool is_definite = draw % 2 == 0;
    const int size = dice.whole(1, draw < 36 ? 30 : 700);
    ElementSum sum(size, size);
    Matrix full = Matrix::Zero(size, size);
    for (int element = 0; element < size; ++element)
    {
      // Unknowns may be left out, be repeated, or belong to this element alone.
      auto &[indices, local] = sum.elements[element];
      indices = {element};
      for (int more = dice.whole(0, draw % 5); more > 0; --more)
        indices.push_back(dice.whole(0, size) - 1);
      const auto n = static_cast<Index>(indices.size());
      const Matrix part = random_matrix(n, n, dice);
      local = Matrix::Identity(n, n) +
              (is_definite ? Matrix(part * part.transpose()) : Matrix(part - part.transpose()));
      for (Index i = 0; i < n * n; ++i)
        if (indices[i % n] >= 0 && indices[i / n] >= 0)
          full(indices[i % n], indices[i / n]) += local(i);
    }
    EXPECT_TRUE(Matrix(ElementSum(sum).assembled(false)).isApprox(full, 1e-14)) << "draw " << draw;
    EXPECT_TRUE(
        Matrix(ElementSum(sum).assembled(true)).isApprox(Matrix(full.triangularView<Eigen::Lower>()), 1e-14));
    const Vector loads = random_matrix(size, 1, dice);
    EXPECT_TRUE(loads.isApprox(full * std::move(sum).factored(is_definite)->solve(loads), 1e-12))
        << "draw " << draw;
  }
}

TEST(ElementSum, HasNoFactorIfAnElementsOwnPartIsSingular)
{
  ElementSum sum(2, 1);
  sum.elements[0] = {{0, 1}, Matrix::Ones(2, 2)};
  EXPECT_EQ(std::move(sum).factored(false), nullptr);
}
} // namespace
} // namespace dealnn
