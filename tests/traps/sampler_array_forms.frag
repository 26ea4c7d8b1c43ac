#version 330
// args: --texture maps[1]=data/corners.png --texture lights[1].map=data/corners.png
const int COUNT = 3;
struct Light { float power; sampler2D map; };
uniform sampler2D maps[COUNT];
uniform Light lights[2];
out vec4 color;
int width;
void measure(sampler2D map) { width += textureSize(map, 0).x; }
void main() {
    int at = 0;
    while (at < COUNT) measure(maps[at++]);
    int one = textureSize(maps[1], 0).x;
    int lit = 0;
    for (int i = 0; i < 2; i++) lit += textureSize(lights[i].map, 0).x;
    color = vec4(0, one > 1 && width == one + 2 && lit == one + 1, 0, 1);
}
