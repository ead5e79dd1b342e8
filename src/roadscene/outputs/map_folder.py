"""A map as a folder: its voxels, a mesh, Nav2's map and a picture."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import yaml

from roadscene.classes import VOXEL_COLORS
from roadscene.files import whole_file, write_whole
from roadscene.formats import write_png
from roadscene.mapping import FloorPlan, VoxelMap, floor_plan
from roadscene.mapping.surfaces import Mesh, build_mesh
from roadscene.outputs.map_file import write_voxel_map
from roadscene.outputs.map_view import render_map
from roadscene.ssc.obstacles import BLOCKED, DRIVABLE

FILES = "voxels.npz", "mesh.ply", "map.png", "map.yaml", "overview.png"
_VERTEX = np.dtype([*((axis, "<f8") for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue", "label"))])


def write_map_folder(folder: Path, voxel_map: VoxelMap, vehicle_height: float) -> None:
    voxels, mesh, image, description, picture = (folder / name for name in FILES)
    with ThreadPoolExecutor(1) as background:
        saving = background.submit(write_voxel_map, voxels, voxel_map)
        _write_nav2_map(image, description, floor_plan(voxel_map, vehicle_height))
        write_png(picture, render_map(voxel_map.cells["index"], voxel_map.labels, voxel_map.measured))
        _write_mesh(mesh, build_mesh(voxel_map))
    saving.result()


def _write_nav2_map(image: Path, description: Path, plan: FloorPlan) -> None:
    shades = np.full(256, 205, np.uint8)
    shades[[BLOCKED, DRIVABLE]] = 0, 254
    write_png(image, shades[plan.cells.view(np.uint8).T[::-1]])
    origin = [round(float(metres), 6) for metres in (*plan.origin[:2], 0)]
    values = {"image": image.name, "mode": "trinary", "resolution": plan.resolution, "origin": origin, "negate": 0}
    # With Nav2's usual free_thresh of 0.25, the grey of unknown cells would be read as free.
    values |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
    write_whole(description, yaml.safe_dump(values, sort_keys=False, default_flow_style=None))


def _write_mesh(path: Path, mesh: Mesh) -> None:
    """Written directly, because plyfile goes through the faces one by one in Python."""
    vertices, faces = np.empty(len(mesh.vertices), _VERTEX), np.empty(len(mesh.faces), [("n", "u1"), ("at", "<i4", 3)])
    for name, values in zip(
        _VERTEX.names or (), [*mesh.vertices.T, *VOXEL_COLORS[mesh.labels].T, mesh.labels], strict=True
    ):
        vertices[name] = values
    faces["n"], faces["at"] = 3, mesh.faces
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property {'double' if name in 'xyz' else 'uchar'} {name}" for name in _VERTEX.names or ()]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header\n"]
    with whole_file(path) as partial, partial.open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertices.tobytes(), faces.tobytes()])
