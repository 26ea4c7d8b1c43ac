#version 420
// args: --uniform second[1]=5,5
const float TABLE[] = float[](1.0, 2.0, 3.0, 4.0);
uniform float[] first = float[](1.0, 2.0, 3.0);
uniform vec2 second[] = { vec2(1), vec2(2) }, third[] = vec2[](vec2(7));
uniform float fourth[] = TABLE;
out vec4 color;
void main() {
    bool sized = first.length() == 3 && second.length() == 2 && third.length() == 1 && fourth.length() == 4;
    color = vec4(0, sized && first[2] + second[0].x + second[1].x + third[0].y + fourth[3] == 20.0, 0, 1);
}
