// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/application.h>
#include <dealnn/equations/flow/equation.h>

int main(int argc, char **argv)
{
  return dealnn::SolverApplication<dealnn::FlowEquation>(
             "dealnn-navier-stokes", "Trains a network for an incompressible flow, and measures its error.")
      .main(argc, argv);
}
