// What Vulkan's GLSL has dropped, with OpenGL's initial values. A shader gets the paragraphs that it needs.
// One that starts with a stage is for that stage alone. A paragraph may use those above it.

fragment layout(location = 0) out vec4 gl_FragColor;

fragment layout(location = 0) out vec4 gl_FragData[4];

fragment in vec4 gl_Color;

fragment in vec4 gl_SecondaryColor;

fragment in vec4 gl_TexCoord[4];

fragment in float gl_FogFragCoord;

vertex in vec4 gl_Vertex;

vertex in vec3 gl_Normal;

vertex in vec4 gl_Color;

vertex in vec4 gl_MultiTexCoord0;

vertex const vec4 gl_SecondaryColor = vec4(0, 0, 0, 1), gl_MultiTexCoord1 = vec4(0, 0, 0, 1),
    gl_MultiTexCoord2 = vec4(0, 0, 0, 1), gl_MultiTexCoord3 = vec4(0, 0, 0, 1), gl_MultiTexCoord4 = vec4(0, 0, 0, 1),
    gl_MultiTexCoord5 = vec4(0, 0, 0, 1), gl_MultiTexCoord6 = vec4(0, 0, 0, 1), gl_MultiTexCoord7 = vec4(0, 0, 0, 1);

vertex const float gl_FogCoord = 0.0;

vertex out vec4 gl_FrontColor;

vertex out vec4 gl_FrontSecondaryColor;

vertex out vec4 gl_TexCoord[4];

vertex out float gl_FogFragCoord;

// Nothing reads these while two-sided lighting and clip planes are off.
vertex vec4 gl_BackColor, gl_BackSecondaryColor, gl_ClipVertex;

const int gl_MaxLights = 8, gl_MaxClipPlanes = 8, gl_MaxTextureUnits = 8, gl_MaxTextureCoords = 4,
    gl_MaxVaryingFloats = 64, gl_MaxVaryingVectors = 16, gl_MaxVertexOutputVectors = 16,
    gl_MaxFragmentInputVectors = 16, gl_MaxVertexUniformVectors = 4096, gl_MaxFragmentUniformVectors = 4096,
    gl_MinProgramTexelOffset = -8, gl_MaxProgramTexelOffset = 7;

struct gl_DepthRangeParameters { float near, far, diff; };
const gl_DepthRangeParameters gl_DepthRange = { 0.0, 1.0, 1.0 };

uniform mat4 gl_ModelViewMatrix;

uniform mat4 gl_ProjectionMatrix;

uniform mat4 gl_ModelViewProjectionMatrix;

uniform mat3 gl_NormalMatrix;

const float gl_NormalScale = 1.0;

mat4 gl_ModelViewMatrixInverse = inverse(gl_ModelViewMatrix),
    gl_ModelViewMatrixTranspose = transpose(gl_ModelViewMatrix),
    gl_ModelViewMatrixInverseTranspose = transpose(gl_ModelViewMatrixInverse);

mat4 gl_ProjectionMatrixInverse = inverse(gl_ProjectionMatrix),
    gl_ProjectionMatrixTranspose = transpose(gl_ProjectionMatrix),
    gl_ProjectionMatrixInverseTranspose = transpose(gl_ProjectionMatrixInverse);

mat4 gl_ModelViewProjectionMatrixInverse = inverse(gl_ModelViewProjectionMatrix),
    gl_ModelViewProjectionMatrixTranspose = transpose(gl_ModelViewProjectionMatrix),
    gl_ModelViewProjectionMatrixInverseTranspose = transpose(gl_ModelViewProjectionMatrixInverse);

vertex vec4 ftransform() { return gl_ModelViewProjectionMatrix * gl_Vertex; }

const mat4 gl_TextureMatrix[4] = { mat4(1), mat4(1), mat4(1), mat4(1) }, gl_TextureMatrixInverse[4] = gl_TextureMatrix,
    gl_TextureMatrixTranspose[4] = gl_TextureMatrix, gl_TextureMatrixInverseTranspose[4] = gl_TextureMatrix;

vec4 gl_ClipPlane[8], gl_TextureEnvColor[8], gl_EyePlaneR[4], gl_EyePlaneQ[4], gl_ObjectPlaneR[4], gl_ObjectPlaneQ[4];

const vec4 gl_EyePlaneS[4] = { { 1, 0, 0, 0 }, { 1, 0, 0, 0 }, { 1, 0, 0, 0 }, { 1, 0, 0, 0 } },
    gl_EyePlaneT[4] = { { 0, 1, 0, 0 }, { 0, 1, 0, 0 }, { 0, 1, 0, 0 }, { 0, 1, 0, 0 } },
    gl_ObjectPlaneS[4] = gl_EyePlaneS, gl_ObjectPlaneT[4] = gl_EyePlaneT;

struct gl_PointParameters {
    float size, sizeMin, sizeMax, fadeThresholdSize;
    float distanceConstantAttenuation, distanceLinearAttenuation, distanceQuadraticAttenuation;
};
const gl_PointParameters gl_Point = { 1.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0 };

struct gl_FogParameters { vec4 color; float density, start, end, scale; };
uniform gl_FogParameters gl_Fog = { vec4(0), 1.0, 0.0, 1.0, 1.0 };

const vec4 gl_Black = vec4(0, 0, 0, 1);

struct gl_MaterialParameters { vec4 emission, ambient, diffuse, specular; float shininess; };
const gl_MaterialParameters gl_Grey = { gl_Black, vec4(vec3(0.2), 1), vec4(vec3(0.8), 1), gl_Black, 0.0 };
uniform gl_MaterialParameters gl_FrontMaterial = gl_Grey, gl_BackMaterial = gl_Grey;

struct gl_LightSourceParameters {
    vec4 ambient, diffuse, specular, position, halfVector;
    vec3 spotDirection;
    float spotExponent, spotCutoff, spotCosCutoff, constantAttenuation, linearAttenuation, quadraticAttenuation;
};
const gl_LightSourceParameters
    gl_On = { gl_Black, vec4(1), vec4(1), vec4(0, 0, 1, 0), vec4(0, 0, 1, 1), vec3(0, 0, -1), 0, 180, -1, 1, 0, 0 },
    gl_Off = { gl_Black, gl_Black, gl_Black, vec4(0, 0, 1, 0), vec4(0, 0, 1, 1), vec3(0, 0, -1), 0, 180, -1, 1, 0, 0 };
uniform gl_LightSourceParameters gl_LightSource[8] = { gl_On, gl_Off, gl_Off, gl_Off, gl_Off, gl_Off, gl_Off, gl_Off };

struct gl_LightModelParameters { vec4 ambient; };
uniform gl_LightModelParameters gl_LightModel = { vec4(vec3(0.2), 1) };

struct gl_LightModelProducts { vec4 sceneColor; };
gl_LightModelProducts gl_SceneColor(gl_MaterialParameters m) {
    return gl_LightModelProducts(vec4(m.emission.rgb + m.ambient.rgb * gl_LightModel.ambient.rgb, m.diffuse.a));
}
gl_LightModelProducts gl_FrontLightModelProduct = gl_SceneColor(gl_FrontMaterial),
    gl_BackLightModelProduct = gl_SceneColor(gl_BackMaterial);

struct gl_LightProducts { vec4 ambient, diffuse, specular; };
gl_LightProducts[8] gl_Products(gl_MaterialParameters m) {
    gl_LightProducts products[8];
    for (int n = 0; n < 8; n++) {
        gl_LightSourceParameters l = gl_LightSource[n];
        products[n] = gl_LightProducts(m.ambient * l.ambient, m.diffuse * l.diffuse, m.specular * l.specular);
    }
    return products;
}
gl_LightProducts gl_FrontLightProduct[8] = gl_Products(gl_FrontMaterial),
    gl_BackLightProduct[8] = gl_Products(gl_BackMaterial);

// The specification has had these return zero since 4.40, and drivers long before.
float noise1(float x) { return 0.0; } float noise1(vec2 x) { return 0.0; }
float noise1(vec3 x) { return 0.0; } float noise1(vec4 x) { return 0.0; }

vec2 noise2(float x) { return vec2(0); } vec2 noise2(vec2 x) { return vec2(0); }
vec2 noise2(vec3 x) { return vec2(0); } vec2 noise2(vec4 x) { return vec2(0); }

vec3 noise3(float x) { return vec3(0); } vec3 noise3(vec2 x) { return vec3(0); }
vec3 noise3(vec3 x) { return vec3(0); } vec3 noise3(vec4 x) { return vec3(0); }

vec4 noise4(float x) { return vec4(0); } vec4 noise4(vec2 x) { return vec4(0); }
vec4 noise4(vec3 x) { return vec4(0); } vec4 noise4(vec4 x) { return vec4(0); }
