// Drivers allow a semicolon after a function, and wherever a macro leaves one.
#define LEVEL 1.0;
;
struct Tint { float green; };;
float level = LEVEL;
Tint tint() { return Tint(level); };

void main() {
    for (;;) break;
    gl_FragColor = vec4(0.0, tint().green, 0.0, 1.0);
};
