#version 120
// args: --uniform gl_LightSource[1].diffuse=0.5,0.5,0.5,1
float noise2 = 3.0;
void main() {
    bool lit = gl_FrontLightProduct[0].diffuse.r == 0.8 && gl_BackLightProduct[1].diffuse.g == 0.4
        && abs(gl_FrontLightModelProduct.sceneColor.r - 0.04) < 1e-6 && gl_LightSource[gl_MaxLights - 1].spotCutoff == 180.0;
    bool placed = abs((gl_ModelViewMatrixInverse * gl_ModelViewMatrix)[1][1] - 1.0) < 1e-5
        && gl_TextureMatrixInverse[1][2][2] == 1.0 && gl_EyePlaneT[0].y == 1.0 && gl_ClipPlane[2] == vec4(0);
    bool rest = gl_Fog.end == 1.0 && gl_Point.size == 1.0 && noise3(vec2(noise2)) == vec3(0) && gl_MaxTextureImageUnits >= 8
        && gl_MaxVertexUniformComponents >= 512 && gl_MaxVaryingFloats >= 32 && gl_MaxDrawBuffers >= 1;
    gl_FragColor = vec4(0, lit && placed && rest, 0, 1);
}
