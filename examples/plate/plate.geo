// An aluminium plate of 200 x 120 mm with three cooling channels, in metres.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 0.2, 0.12};
Disk(2) = {0.045, 0.04, 0, 0.014};
Disk(3) = {0.1, 0.035, 0, 0.014};
Disk(4) = {0.16, 0.06, 0, 0.02};
BooleanDifference(5) = {Surface{1}; Delete;}{Surface{2:4}; Delete;};

channels() = Curve In BoundingBox{0.01, 0.01, -1, 0.19, 0.11, 1};
edge() = Curve{:};
edge() -= channels();
Physical Surface("plate") = {5};
Physical Curve("channels") = channels();
Physical Curve("edge") = edge();

Mesh.MeshSizeMax = 0.012;
Mesh.MinimumCirclePoints = 20;
Mesh.ElementOrder = 2;
