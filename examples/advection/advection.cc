// SPDX-License-Identifier: LGPL-2.1-or-later

// A program for a new equation: advection and diffusion, with a nonlinear loss if one is given.
// It has all of dealnn-poisson's keys, networks and files, a finite element reference, and the verdict.

#include <dealnn/application/poisson_application.h>
#include <dealnn/equation/sections.h>

namespace
{
/// b·∇u + a u³.
class Advection : public dealnn::LowerOrderTerm
{
public:
  dealnn::Keys keys(const dealnn::KeyBinder &bind) override
  {
    return {bind("Velocity", velocity, "b, with ';' between its components."),
            bind("Loss", loss, "a in the term a u^3.")};
  }

  std::string text() const override { return "(" + velocity + ").grad u + (" + loss + ") u^3"; }

  dealnn::Expression at(const dealnn::Expression &u, const std::vector<dealnn::Expression> &gradient,
                        const dealnn::Scope &scope) const override
  {
    const std::vector<std::string> components = dealnn::split_list(velocity, ';');
    if (components.size() != gradient.size())
      throw dealnn::InputError("Equation/Velocity", "it needs a component for each axis");
    dealnn::Expression sum = dealnn::Formula("Equation/Loss", loss, scope).expression * u * u * u;
    for (std::size_t axis = 0; axis < gradient.size(); ++axis)
      sum = sum + dealnn::Formula("Equation/Velocity", components[axis], scope).expression * gradient[axis];
    return sum;
  }

private:
  std::string velocity, loss = "0";
};
} // namespace

int main(int argc, char **argv)
{
  return dealnn::PoissonApplication("advection", "Trains a network for advection and diffusion.",
                                    std::make_shared<Advection>())
      .main(argc, argv);
}
