"""Trains a small physics-informed network in PyTorch, and exports it for audit.prm."""

import torch


class Net(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        linear, tanh = torch.nn.Linear, torch.nn.Tanh
        self.layers = torch.nn.Sequential(linear(2, 20), tanh(), linear(20, 20), tanh(), linear(20, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # The factor makes the boundary condition hold exactly.
        return self.layers(2 * x - 1) * (x * (1 - x)).prod(1, keepdim=True)


def laplacian(net: Net, x: torch.Tensor) -> torch.Tensor:
    (slopes,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
    seconds = [torch.autograd.grad(slopes[:, i].sum(), x, create_graph=True)[0][:, i] for i in range(2)]
    return seconds[0] + seconds[1]


def main() -> None:
    torch.manual_seed(0)
    net = Net()
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(2000):
        x = torch.rand(256, 2, requires_grad=True)
        loss = (laplacian(net, x) + torch.exp(x[:, 0] * x[:, 1]).detach()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.onnx.export(net, (torch.rand(1, 2),), "model.onnx", dynamo=False)


if __name__ == "__main__":
    main()
