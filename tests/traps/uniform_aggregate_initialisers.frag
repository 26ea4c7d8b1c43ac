#version 120
// Initialisers of arrays, structs, matrices and several uniforms in one declaration.
struct Lamp { vec2 at; bool on; };
const int COUNT = 2;
uniform float weights[COUNT] = float[](1.0, 2.0), gain = sqrt(9.0), steps[] = float[](4.0, 5.0);
uniform Lamp lamp = Lamp(vec2(6.0, 7.0), true);
uniform mat2 turn = mat2(1.0, 2.0, 3.0, 4.0);
uniform int offset = -3;

void main() {
    bool ok = weights[1] == 2.0 && gain == 3.0 && steps[1] == 5.0 && lamp.on && lamp.at.y == 7.0
        && turn[1].x == 3.0 && offset == -3;
    gl_FragColor = vec4(0.0, ok, 0.0, 1.0);
}
