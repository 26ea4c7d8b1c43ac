"""Draws picture.ppm with MuJoCo, and prints the name of the renderer."""

from pathlib import Path

import mujoco  # type: ignore[import-not-found]
from OpenGL import GL  # type: ignore[import-not-found]

WIDTH, HEIGHT = 320, 240
SCENE = """
<mujoco>
  <asset>
    <texture name="grid" type="2d" builtin="checker" rgb1=".2 .3 .4" rgb2=".8 .8 .8" width="64" height="64"/>
    <material name="grid" texture="grid" texrepeat="4 4" reflectance=".2"/>
  </asset>
  <worldbody>
    <light pos="1 -1 3" dir="-1 1 -3"/>
    <geom type="plane" size="1 1 .1" material="grid"/>
    <geom type="sphere" pos="-.3 0 .3" size=".3" rgba="1 0 0 1"/>
    <geom type="box" pos=".4 0 .2" euler="0 0 30" size=".2 .2 .2" rgba="0 1 0 1"/>
  </worldbody>
</mujoco>
"""

model = mujoco.MjModel.from_xml_string(SCENE)
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)
with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
    renderer.update_scene(data)
    pixels = renderer.render()
    print(GL.glGetString(GL.GL_RENDERER).decode())

red, green, _ = pixels.astype(int).transpose(2, 0, 1)
assert (red > green + 60).sum() > 500, "the ball is missing"
assert (green > red + 60).sum() > 500, "the box is missing"
Path("picture.ppm").write_bytes(f"P6 {WIDTH} {HEIGHT} 255\n".encode() + pixels.tobytes())
