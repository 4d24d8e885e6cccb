import { type ReactElement, useEffect, useRef, useState } from "react";
import {
  Box3,
  DirectionalLight,
  HemisphereLight,
  Mesh,
  MeshStandardMaterial,
  type Object3D,
  PerspectiveCamera,
  Scene,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { STLLoader } from "three/addons/loaders/STLLoader.js";
import { messageOf } from "../../helpers/errors.ts";
import { Failure } from "../ui/page.tsx";
import { formatNumber, t } from "../words/index.ts";
import { bytesOf } from "./file-queries.ts";

const MM_PER_METRE = 1000;

function describeSize(millimetres: Vector3): string {
  const sides = millimetres.toArray();
  const [unit, scale] = Math.max(...sides) < MM_PER_METRE ? ["mm", 1] : ["m", MM_PER_METRE];
  return `${sides.map((side) => formatNumber(side / scale)).join(" × ")} ${unit}`;
}

/** The size is in millimetres. GLB counts in metres; STL names no unit, and printers take it as millimetres. */
async function parse(name: string, bytes: ArrayBuffer): Promise<{ model: Object3D; size: Vector3 }> {
  const sizeOf = (model: Object3D): Vector3 => new Box3().setFromObject(model).getSize(new Vector3());
  if (/\.glb$/i.test(name)) {
    const { scene } = await new GLTFLoader().parseAsync(bytes, "");
    return { model: scene, size: sizeOf(scene).multiplyScalar(MM_PER_METRE) };
  }
  const geometry = new STLLoader().parse(bytes);
  // Many exporters leave the normals zero.
  geometry.computeVertexNormals();
  const model = new Mesh(geometry, new MeshStandardMaterial({ color: 0x7da7e8, roughness: 0.6 }));
  const size = sizeOf(model);
  // In 3D printing, the Z axis points up.
  model.rotateX(-Math.PI / 2);
  return { model, size };
}

function stage(model: Object3D, canvas: HTMLCanvasElement): () => void {
  const bounds = new Box3().setFromObject(model);
  const reach = bounds.getSize(new Vector3()).length() || 1;
  const renderer = new WebGLRenderer({ canvas, antialias: true, alpha: true });
  const camera = new PerspectiveCamera(35, 1, reach / 100, reach * 100);
  const lamp = new DirectionalLight(0xffffff, 2);
  lamp.position.set(reach, reach * 2, 0);
  const scene = new Scene().add(model, new HemisphereLight(0xffffff, 0x444455, 1.5), camera.add(lamp));
  const controls = new OrbitControls(camera, canvas);
  bounds.getCenter(controls.target);
  camera.position
    .set(1, 0.8, 1.3)
    .setLength(reach * 2)
    .add(controls.target);
  controls.listenToKeyEvents(canvas);
  controls.keyRotateSpeed = 20;
  controls.update();
  const draw = (): void => renderer.render(scene, camera);
  controls.addEventListener("change", draw);
  const observer = new ResizeObserver(() => {
    renderer.setDrawingBufferSize(canvas.clientWidth, canvas.clientHeight, devicePixelRatio);
    camera.aspect = canvas.clientWidth / canvas.clientHeight;
    camera.updateProjectionMatrix();
    draw();
  });
  observer.observe(canvas);
  return () => {
    observer.disconnect();
    controls.dispose();
    renderer.dispose();
  };
}

export default function ModelView({ name, base64 }: { name: string; base64: string }): ReactElement {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [outcome, setOutcome] = useState<{ size?: Vector3; error?: unknown }>({});
  useEffect(() => {
    const element = canvas.current as HTMLCanvasElement;
    const staged = parse(name, bytesOf(base64).buffer)
      .then(({ model, size }) => {
        setOutcome({ size });
        return stage(model, element);
      })
      .catch((error: unknown) => setOutcome({ error }));
    return () => void staged.then((clear) => clear?.());
  }, [name, base64]);
  return (
    <figure className="model">
      {outcome.error !== undefined && (
        <Failure
          error={t("The model cannot be drawn ({cause}). Download it instead.", { cause: messageOf(outcome.error) })}
        />
      )}
      <canvas ref={canvas} role="img" aria-label={name} tabIndex={0} />
      <figcaption>
        <strong>{outcome.size && describeSize(outcome.size)}</strong>
        <small>{t("Drag, or use Shift and the arrow keys, to turn it.")}</small>
      </figcaption>
    </figure>
  );
}
