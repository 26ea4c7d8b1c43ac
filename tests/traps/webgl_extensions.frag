// args: data/corners.png
// WebGL 1's extensions are there, and have their macros.
#if defined(GL_EXT_shader_texture_lod) && defined(GL_OES_standard_derivatives)
#extension GL_EXT_shader_texture_lod : require
#extension GL_OES_standard_derivatives : require
precision lowp float;
uniform lowp sampler2D u_tex0;

void main() {
    gl_FragData[0] = vec4(0.0, texture2DLodEXT(u_tex0, vec2(0.25), 0.0).b * fwidth(gl_FragCoord.x), 0.0, 1.0);
}
#endif
