#version 330 core
// Turns the stone of gem.obj, with the names that OpenGL tutorials use.

layout (location = 0) in vec3 aPos;
layout (location = 1) in vec3 aNormal;

uniform mat4 model, view, projection;
uniform vec3 viewPos;
uniform float time;

// In the stone's own space.
out vec3 FragPos, Normal, Ray;

void main() {
    float angle = 0.25 * time;
    mat3 turn = mat3(cos(angle), 0, -sin(angle), 0, 1, 0, sin(angle), 0, cos(angle));
    FragPos = aPos;
    Normal = aNormal;
    Ray = aPos - viewPos * turn;
    gl_Position = projection * view * model * vec4(turn * aPos, 1.0);
}
