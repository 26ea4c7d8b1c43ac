// The shortest Shadertoys have no function at all.
#define mainImage(O, U) O.g++
