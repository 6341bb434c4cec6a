// An aluminium angle with a rounded bend, and a steel bush in its eye, in metres.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 0.08, 0.04, 0.06};
Box(2) = {0.018, -1, 0.008, 1, 2, 1};
Box(3) = {0.008, -1, 0.018, 1, 2, 1};
Cylinder(4) = {0.018, -1, 0.018, 0, 2, 0, 0.01};
Cylinder(5) = {0.06, 0.02, 0, 0, 0, 0.008, 0.01};
Cylinder(6) = {0.06, 0.02, 0, 0, 0, 0.008, 0.006};
BooleanDifference(7) = {Volume{1}; Delete;}{Volume{2:4}; Delete;};
BooleanDifference(8) = {Volume{7}; Delete;}{Volume{5};};
BooleanDifference(9) = {Volume{5}; Delete;}{Volume{6}; Delete;};
Coherence;
Physical Volume("angle") = {8};
Physical Volume("bush") = {9};
Physical Surface("wall") = Surface In BoundingBox{-1, -1, -1, 0.001, 1, 1};
Physical Surface("eye") = Surface In BoundingBox{0.053, 0.013, -1, 0.067, 0.027, 1};
Mesh.MeshSizeMax = 0.008;
Mesh.MeshSizeFromCurvature = 10;
Mesh.ElementOrder = 2;
