// A power module, in metres: two chips on a ceramic sheet, on a copper plate with two water channels.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 0.06, 0.04, 0.012};
Cylinder(2) = {0.018, 0, 0.0055, 0, 0.04, 0, 0.0035};
Cylinder(3) = {0.042, 0, 0.0055, 0, 0.04, 0, 0.0035};
BooleanDifference(4) = {Volume{1}; Delete;}{Volume{2, 3}; Delete;};
Box(5) = {0.008, 0.008, 0.012, 0.044, 0.024, 0.001};
Box(6) = {0.014, 0.014, 0.013, 0.012, 0.012, 0.0005};
Box(7) = {0.036, 0.016, 0.013, 0.008, 0.008, 0.0005};
BooleanFragments{Volume{4:7}; Delete;}{}

Physical Volume("plate") = {4};
Physical Volume("ceramic") = {5};
Physical Volume("switch") = {6};
Physical Volume("diode") = {7};
Physical Surface("water") = Surface In BoundingBox{0.01, -1, 0.001, 0.05, 1, 0.01};

Mesh.MeshSizeMax = 0.004;
Mesh.MeshSizeFromCurvature = 10;
Mesh.ElementOrder = 2;
