// A steel pipe with a flange and six bolt holes, in metres.
SetFactory("OpenCASCADE");
DefineConstant[size = 0.012];
Cylinder(1) = {0, 0, 0, 0, 0, 0.016, 0.08};
Cylinder(2) = {0, 0, 0.016, 0, 0, 0.07, 0.036};
BooleanUnion(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};
Cylinder(4) = {0, 0, 0, 0, 0, 0.086, 0.028};
For i In {0:5}
  Cylinder(10 + i) = {0.06 * Cos(i * Pi / 3), 0.06 * Sin(i * Pi / 3), 0, 0, 0, 0.016, 0.007};
EndFor
BooleanDifference(5) = {Volume{3}; Delete;}{Volume{4, 10:15}; Delete;};
bore() = Surface In BoundingBox{-0.03, -0.03, -1, 0.03, 0.03, 1};
air() = Surface{:};
air() -= bore();
air() -= Surface In BoundingBox{-1, -1, -1, 1, 1, 0.001};
air() -= Surface In BoundingBox{-1, -1, 0.085, 1, 1, 1};
Physical Volume("steel") = {5};
Physical Surface("bore") = bore();
Physical Surface("air") = air();
Mesh.MeshSizeMax = size;
Mesh.MeshSizeFromCurvature = 8;
Mesh.ElementOrder = 2;
