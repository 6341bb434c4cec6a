// A light wall in section, in metres: a steel stud of 1 mm in insulation, between boards and a metal skin.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 0.6, 0.0125};
Rectangle(2) = {0, 0.0125, 0, 0.6, 0.1};
Rectangle(3) = {0, 0.1125, 0, 0.6, 0.02};
Rectangle(4) = {0, 0.1325, 0, 0.6, 0.0008};
Rectangle(5) = {0.28, 0.0125, 0, 0.05, 0.1};
Rectangle(6) = {0.281, 0.0135, 0, 0.05, 0.098};
BooleanDifference(7) = {Surface{5}; Delete;}{Surface{6}; Delete;};
BooleanDifference{Surface{2}; Delete;}{Surface{7};}
BooleanFragments{Surface{:}; Delete;}{}
e = 1e-5;
wool() = Surface In BoundingBox{-e, 0.0125 - e, -e, 1, 0.1125 + e, e};
stud() = Surface In BoundingBox{0.28 - e, -e, -e, 0.33 + e, 1, e};
wool() -= stud();
Physical Surface("plaster") = Surface In BoundingBox{-e, -e, -e, 1, 0.0125 + e, e};
Physical Surface("wool") = wool();
Physical Surface("board") = Surface In BoundingBox{-e, 0.1125 - e, -e, 1, 0.1325 + e, e};
Physical Surface("metal") = {stud(), Surface In BoundingBox{-e, 0.1325 - e, -e, 1, 1, e}};
Physical Curve("inside") = Curve In BoundingBox{-e, -e, -e, 1, e, e};
Physical Curve("outside") = Curve In BoundingBox{-e, 0.1333 - e, -e, 1, 1, e};
Mesh.MeshSizeMax = 0.01;
