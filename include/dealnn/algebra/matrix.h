// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <Eigen/Core>

#include <utility>

namespace dealnn
{
using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Array = Eigen::ArrayXd;
using MatrixView = Eigen::Ref<Matrix>;
using ConstMatrixView = Eigen::Ref<const Matrix>;
using VectorView = Eigen::Ref<Vector>;
using ConstVectorView = Eigen::Ref<const Vector>;
} // namespace dealnn
