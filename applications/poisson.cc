// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/poisson_application.h>

int main(int argc, char **argv)
{
  return dealnn::PoissonApplication("dealnn-poisson",
                                    "Trains a network for -div(k grad u) + c u = f, and measures its error.")
      .main(argc, argv);
}
