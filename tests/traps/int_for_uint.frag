#version 330
out vec4 color;
void main() {
    uint count = 3;
    color = vec4(0, count > 2, 0, 1);
}
