// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/activation.h>
#include <dealnn/space/window_kernel.h>

#include <algorithm>
#include <cmath>

// Highway compiles this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "space/window_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
#include "space/packs.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace dealnn::HWY_NAMESPACE
{
/// A function of one variable, and two derivatives.
struct Profile
{
  Pack value, first, second;
};

/// By degree, the window's profile along an axis times each polynomial.
using Table = std::array<Profile, max_window_degree + 1>;

/// A step from 0 to 1 as z goes from -1 to 1. `stretch` is dz/dx.
HWY_INLINE Profile step_at(const bool is_tanh, const Pack unclamped, const double stretch)
{
  if (is_tanh)
  {
    const Pack t = Tanh(tag, unclamped), slope = NegMulAdd(t, t, all(1));
    return {all(0.5) * (all(1) + t), all(stretch / 2) * slope, all(-stretch * stretch) * t * slope};
  }
  // Factored, so that the tail keeps its relative accuracy.
  const Pack z = Min(Max(unclamped, all(-1)), all(1)), up = all(1) + z, bump = up * (all(1) - z);
  return {up * up * up * MulAdd(z, MulAdd(z, all(3. / 16), all(-9. / 16)), all(0.5)),
          all(15. / 16 * stretch) * bump * bump, all(-15. / 4 * stretch * stretch) * z * bump};
}

HWY_INLINE Profile profile_at(const WindowShape::Axis &axis, const bool is_tanh, const Pack x)
{
  const double stretch = 2 / (axis.upper - axis.lower);
  const Profile one{all(1), all(0), all(0)};
  const Profile up = axis.rises ? step_at(is_tanh, all(stretch) * (x - all(axis.lower)), stretch) : one;
  const Profile down = axis.falls ? step_at(is_tanh, all(stretch) * (all(axis.upper) - x), -stretch) : one;
  // In this order the tails keep their digits.
  return {Min(up.value, down.value) - (all(1) - Max(up.value, down.value)), up.first + down.first,
          up.second + down.second};
}

/// The factors a and b in pₙ = a t pₙ₋₁ − b pₙ₋₂, for Legendre polynomials that are orthonormal on [0, 1].
const auto legendre_recurrence = []
{
  std::array<std::array<double, 2>, max_window_degree + 1> factors{};
  for (int n = 1; n <= max_window_degree; ++n)
  {
    factors[n][0] = std::sqrt(4. * n * n - 1) / n;
    factors[n][1] = n == 1 ? 0 : factors[n][0] / factors[n - 1][0];
  }
  return factors;
}();

/// False if the window vanishes at all the points.
template<int n_derivatives>
HWY_INLINE bool fill(const WindowShape &window, const int number, const Pack x, Table &table)
{
  const WindowShape::Axis &axis = window.axes[number];
  const double rate = 2 / axis.length;
  const Pack t = MulSub(x - all(axis.start), all(rate), all(1));
  table[0] = profile_at(axis, window.has_tanh_steps, x);
  if (axis.is_periodic)
  {
    // 1, cos, sin, cos 2, sin 2, …
    const Pack angle = all(M_PI) * (t + all(1)), c = Cos(tag, angle), s = Sin(tag, angle);
    Pack cosine = all(M_SQRT2), sine = all(0);
    for (int n = 1; n <= window.degree; n += 2)
    {
      const Pack frequency = all(M_PI_2 * rate * (n + 1)), next = MulSub(cosine, c, sine * s);
      sine = MulAdd(sine, c, cosine * s);
      cosine = next;
      table[n] = {cosine, Neg(frequency * sine), Neg(frequency * frequency * cosine)};
      table[n + 1] = {sine, frequency * cosine, Neg(frequency * frequency * sine)};
    }
    return true;
  }
  // The recurrence is linear, so it holds for the products with the profile too.
  Profile last = table[0], before = last;
  for (int n = 1; n <= window.degree; ++n)
  {
    const Pack a = all(legendre_recurrence[n][0]), b = all(legendre_recurrence[n][1]), at = a * t;
    Profile next{MulSub(at, last.value, b * before.value), all(0), all(0)};
    table[n].value = next.value;
    if constexpr (n_derivatives > 0)
      table[n].first = next.first =
          MulAdd(at, last.first, MulSub(a * all(rate), last.value, b * before.first));
    if constexpr (n_derivatives > 1)
      table[n].second = next.second =
          MulAdd(at, last.second, MulSub(a * all(2 * rate), last.first, b * before.second));
    before = last;
    last = next;
  }
  return !AllTrue(tag, table[0].value == all(0));
}

template<int d, int kind>
struct Kernels
{
  static constexpr int n_derivatives = std::min(kind, 2);
  static constexpr int n_channels =
      kind == 0 ? 1 : 1 + d + (kind == 2 ? 1 : (kind == 3 ? d * (d + 1) / 2 : 0));
  using Jet = std::array<Pack, n_channels>;

  static constexpr int second(const int i, const int j)
  {
    return 1 + d + (kind == 3 ? i * d - i * (i + 1) / 2 + j : 0);
  }

  /// Multiplies a function of the axes before this one by a function of this one.
  template<int axis>
  static HWY_INLINE void extend(Jet &jet, const Profile &factor, const bool is_spatial)
  {
    if constexpr (kind == 2)
      jet[1 + d] = MulAdd(jet[1 + d], factor.value, is_spatial ? jet[0] * factor.second : all(0));
    if constexpr (kind == 3)
    {
      for (int i = 0; i < axis; ++i)
      {
        for (int j = i; j < axis; ++j)
          jet[second(i, j)] *= factor.value;
        jet[second(i, axis)] = jet[1 + i] * factor.first;
      }
      jet[second(axis, axis)] = jet[0] * factor.second;
    }
    if constexpr (kind > 0)
    {
#pragma GCC unroll 4
      for (int i = 0; i < axis; ++i)
        jet[1 + i] *= factor.value;
      jet[1 + axis] = jet[0] * factor.first;
    }
    jet[0] *= factor.value;
  }

  static HWY_INLINE bool fill_all(const WindowShape &window, const WindowBatch &batch, const std::ptrdiff_t q,
                                  std::array<Table, d> &tables)
  {
    for (int axis = 0; axis < d; ++axis)
      if (!fill<n_derivatives>(window, axis, load(batch.x + axis * batch.n + q), tables[axis]))
        return false;
    return true;
  }

  /// Calls `use` with the degrees along the other axes, and the number of degrees along the first.
  template<typename Use>
  static HWY_INLINE void for_each_run(const WindowShape &window, const int degree, const Use &use)
  {
    for (const std::vector<int> &others : *window.other_degrees)
    {
      int count = degree + 1;
      for (int axis = 1; axis < d; ++axis)
        count -= others[axis - 1];
      if (count <= 0)
        return;
      use(others.data(), count);
    }
  }

  /// A function of the first axis times the polynomials of some degrees along the others.
  static HWY_INLINE Jet product(const Profile &along, const std::array<Table, d> &tables,
                                [[maybe_unused]] const int *others, [[maybe_unused]] const WindowBatch &batch)
  {
    Jet jet;
    jet[0] = along.value;
    if constexpr (n_derivatives > 0)
      jet[1] = along.first;
    if constexpr (n_derivatives > 1)
      jet[1 + d] = along.second;
    if constexpr (d > 1)
      extend<1>(jet, tables[1][others[0]], batch.n_spatial > 1);
    if constexpr (d > 2)
      extend<2>(jet, tables[2][others[1]], batch.n_spatial > 2);
    if constexpr (d > 3)
      extend<3>(jet, tables[3][others[2]], batch.n_spatial > 3);
    return jet;
  }

  static void add(const WindowShape &window, const WindowBatch &batch, const std::vector<WindowTerm> &terms)
  {
    std::array<Table, d> tables;
    for (std::ptrdiff_t q = 0; q < batch.n; q += Lanes(tag))
    {
      if (!fill_all(window, batch, q, tables))
        continue;
      for (const WindowTerm &term : terms)
      {
        Jet sum;
#pragma GCC unroll 16
        for (int c = 0; c < n_channels; ++c)
          sum[c] = load(term.jet + c * batch.n + q);
        const double *coefficient = term.coefficients;
        for_each_run(window, term.degree,
                     [&](const int *others, const int count) HWY_ATTR
                     {
                       Profile along{all(0), all(0), all(0)};
                       for (int i = 0; i < count; ++i)
                       {
                         const Pack c = all(*coefficient++);
                         along.value = MulAdd(c, tables[0][i].value, along.value);
                         if constexpr (n_derivatives > 0)
                           along.first = MulAdd(c, tables[0][i].first, along.first);
                         if constexpr (n_derivatives > 1)
                           along.second = MulAdd(c, tables[0][i].second, along.second);
                       }
                       const Jet jet = product(along, tables, others, batch);
#pragma GCC unroll 16
                       for (int c = 0; c < n_channels; ++c)
                         sum[c] += jet[c];
                     });
#pragma GCC unroll 16
        for (int c = 0; c < n_channels; ++c)
          store(sum[c], term.jet + c * batch.n + q);
      }
    }
  }

  /// By the product rule, a seeded basis function is a sum with the seeded derivatives along one axis in each
  /// term.
  static void rows(const WindowShape &window, const WindowBatch &batch, const int degree, const double *seed,
                   double *rows, const std::ptrdiff_t n_rows, const std::ptrdiff_t stride)
  {
    std::array<Table, d> tables;
    for (std::ptrdiff_t q = 0; q < n_rows; q += Lanes(tag))
    {
      for (int axis = 0; axis < d; ++axis)
      {
        fill<n_derivatives>(window, axis, load(batch.x + axis * batch.n + q), tables[axis]);
        for (int i = 0; i <= degree && kind < 3; ++i)
        {
          Profile &entry = tables[axis][i];
          entry.first = kind > 0 ? entry.first * load(seed + (1 + axis) * batch.n + q) : all(0);
          if (kind == 2 && axis < batch.n_spatial)
            entry.first = MulAdd(entry.second, load(seed + (1 + d) * batch.n + q), entry.first);
        }
      }
      const bool is_whole = q + Lanes(tag) <= n_rows;
      double *column = rows + q;
      for_each_run(window, degree,
                   [&](const int *others, const int count) HWY_ATTR
                   {
                     Pack seeded = load(seed + q), plain = all(1), curved = all(0);
                     // Mixed derivatives do not separate, so each derivative along the first axis gets its
                     // own factor.
                     const auto factor_of = [&](const Profile &along) HWY_ATTR
                     {
                       const Jet jet = product(along, tables, others, batch);
                       Pack sum = all(0);
                       for (int c = 0; c < n_channels; ++c)
                         sum = MulAdd(jet[c], load(seed + c * batch.n + q), sum);
                       return sum;
                     };
                     if constexpr (kind == 3)
                     {
                       seeded = factor_of({all(1), all(0), all(0)});
                       plain = factor_of({all(0), all(1), all(0)});
                       curved = factor_of({all(0), all(0), all(1)});
                     }
                     for (int axis = 1; axis < d && kind < 3; ++axis)
                     {
                       const Profile &entry = tables[axis][others[axis - 1]];
                       seeded = MulAdd(seeded, entry.value, plain * entry.first);
                       plain *= entry.value;
                     }
                     for (int i = 0; i < count; ++i, column += stride)
                       if (const Pack row = MulAdd(
                               seeded, tables[0][i].value,
                               kind < 3 ? plain * tables[0][i].first
                                        : MulAdd(curved, tables[0][i].second, plain * tables[0][i].first));
                           is_whole)
                         store(row, column);
                       else
                       {
                         std::array<double, simd_padding> lanes{};
                         store(row, lanes.data());
                         std::copy_n(lanes.begin(), n_rows - q, column);
                       }
                   });
    }
  }
};

template<int d>
constexpr std::array adders{Kernels<d, 0>::add, Kernels<d, 1>::add, Kernels<d, 2>::add, Kernels<d, 3>::add};

template<int d>
constexpr std::array row_fillers{Kernels<d, 0>::rows, Kernels<d, 1>::rows, Kernels<d, 2>::rows,
                                 Kernels<d, 3>::rows};

void add_kernel(const WindowShape &window, const WindowBatch &batch, const std::vector<WindowTerm> &terms)
{
  constexpr std::array kernels{adders<1>, adders<2>, adders<3>, adders<4>};
  kernels.at(batch.dimension - 1).at(batch.kind)(window, batch, terms);
}

void rows_kernel(const WindowShape &window, const WindowBatch &batch, const int degree, const double *seed,
                 double *rows, const std::ptrdiff_t n_rows, const std::ptrdiff_t stride)
{
  constexpr std::array kernels{row_fillers<1>, row_fillers<2>, row_fillers<3>, row_fillers<4>};
  kernels.at(batch.dimension - 1).at(batch.kind)(window, batch, degree, seed, rows, n_rows, stride);
}
} // namespace dealnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dealnn
{
HWY_EXPORT(add_kernel);
HWY_EXPORT(rows_kernel);

void add_window(const WindowShape &window, const WindowBatch &batch, const std::vector<WindowTerm> &terms)
{
  HWY_DYNAMIC_DISPATCH(add_kernel)(window, batch, terms);
}

void window_rows(const WindowShape &window, const WindowBatch &batch, const int degree, const double *seed,
                 double *rows, const std::ptrdiff_t n_rows, const std::ptrdiff_t stride)
{
  HWY_DYNAMIC_DISPATCH(rows_kernel)(window, batch, degree, seed, rows, n_rows, stride);
}
} // namespace dealnn
#endif
