// A constant may be made with any built-in function, also those that glslang does not evaluate.
const mat2 skew = mat2(2.0, 0.0, 1.0, 1.0), unskew = inverse(skew);
const mat2 turned = transpose(unskew);
const float area = determinant(skew) + turned[0].y;

void mainImage(out vec4 color, in vec2 p) {
    color = vec4(0.0, unskew * (skew * p) == p && area == 1.5, 0.0, 1.0);
}
