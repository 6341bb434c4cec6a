// SPDX-License-Identifier: LGPL-2.1-or-later

// Shorthands for Highway's vectors. This guard lets the file in once for each instruction set.
#if defined(DEALNN_PACKS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DEALNN_PACKS_H
#undef DEALNN_PACKS_H
#else
#define DEALNN_PACKS_H
#endif

#include <dealnn/space/activation.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dealnn::HWY_NAMESPACE
{
using Tag = hwy::HWY_NAMESPACE::CappedTag<double, simd_padding>;
using Pack = hwy::HWY_NAMESPACE::Vec<Tag>;
constexpr Tag tag;

HWY_INLINE Pack all(const double value)
{
  return Set(tag, value);
}

HWY_INLINE Pack load(const double *from)
{
  return LoadU(tag, from);
}

HWY_INLINE void store(const Pack value, double *to)
{
  StoreU(value, tag, to);
}
} // namespace dealnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
