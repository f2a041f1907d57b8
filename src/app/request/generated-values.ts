import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { readLiveObjects } from '../../engine/clients/live-objects.ts';
import type { Requests } from '../../engine/clients/requests.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { revealedPasswords } from '../../load/render/helm/password-probe.ts';
import { distinct } from '../../model/collections.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import {
  changedChecksums,
  changedSettings,
  checksumsIn,
  isChecksum,
  sameSettingsTest,
  type BodyOf,
} from '../../revision/generated/checksums.ts';
import { TextCodec } from '../../revision/generated/compact-text.ts';
import {
  isConfig,
  isData,
  textIn,
  varyingFields,
  withValues,
  type Field,
  type FieldValue,
  type Render,
  type VaryingField,
} from '../../revision/generated/fields.ts';
import { GeneratedValues, type Notice } from '../../revision/generated/generated-values.ts';
import type { PasswordHasher } from '../../revision/generated/password-hashes.ts';
import type { Desired } from '../../revision/revision.ts';
import type { UnappliedValue } from '../../revision/unapplied-value.ts';

/** This many renders agree on a random digit by chance only once in ten million times. */
const MOST_RENDERS = 8;

export interface Rendering {
  readonly desired: Desired;
}

export interface RenderingWithLiveValues extends Rendering {
  readonly generated: readonly UnappliedValue[];
  /** Every field that has a generated value, whether it was kept or is new. */
  readonly varying?: ApplyRequest['varying'];
  readonly warnings: readonly string[];
}

/** Ways to render the same input again. */
export interface Renderer {
  readonly again: () => Promise<Rendering>;
  /** Renders with passwords in place of their hashes. */
  readonly revealingPasswords: () => Promise<Rendering>;
  /** Renders as the next run will, when `lookup` finds these objects. */
  readonly after: (applied: Render) => Promise<Rendering>;
  /** Renders as a first install did, when `lookup` found none of these objects. */
  readonly before: (applied: Render) => Promise<Rendering>;
}

export interface KeepOptions {
  readonly requests: Requests;
  readonly hasher: PasswordHasher;
  readonly rotate: readonly string[];
  /** The objects of the latest revision, if there is one. */
  readonly recorded: () => Promise<Render | undefined>;
}

/** Puts the live values into a render wherever the chart generates a new one each time. */
export async function keepGeneratedValues(
  first: Rendering,
  renderer: Renderer,
  options: KeepOptions,
): Promise<RenderingWithLiveValues> {
  return keepInstallChecksums(await keepVaryingValues(first, renderer, options), renderer, options);
}

/**
 * Helm's first install of a chart that looks its password up writes the checksum of a password that it never used.
 * Every later render has another checksum, which would restart the pods for nothing, so that one stays while no
 * Secret or ConfigMap changes.
 */
export async function keepInstallChecksums(
  rendering: RenderingWithLiveValues,
  renderer: Renderer,
  options: KeepOptions,
): Promise<RenderingWithLiveValues> {
  const render = objectsOf(rendering);
  const workloads = render.filter((object) => checksumsIn(object).length > 0);
  if (workloads.length === 0 || options.rotate.length > 0) return rendering;
  const recorded = await options.recorded();
  const former = recorded
    ? bodiesIn(recorded)
    : await liveBodies(options.requests, [...workloads, ...render.filter(isConfig)]);
  const changed = changedChecksums(workloads, former);
  if (changed.length === 0 || changedSettings(render, former).length > 0) return rendering;

  const [install, twin] = await Promise.all([1, 2].map(() => ifItRenders(renderer.before(render))));
  const varying = install && twin ? varyingFields(install, [twin]) : [];
  const idOf = ({ object, path }: Field): string => JSON.stringify([object.key, path]);
  const generated = new Set(varying.map(idOf));
  const kept = changed.filter((field) => generated.has(idOf(field)));
  return withFields(rendering, kept, [...rendering.generated, ...kept]);
}

/** Sets the values, and lists `generated` as the fields that are not as they were rendered. */
function withFields<T extends Rendering>(
  rendering: T,
  values: readonly FieldValue[],
  generated: readonly Field[],
): T & Pick<RenderingWithLiveValues, 'generated'> {
  const render = objectsOf(rendering);
  const objects = withValues(render, values);
  const final = new Map(render.map((object, index) => [object, objects[index]!]));
  const entries = rendering.desired.entries.map((entry, index) => ({ ...entry, object: objects[index]! }));
  return {
    ...rendering,
    desired: { ...rendering.desired, entries },
    generated: generated.map(({ object, path }) => ({ object: final.get(object)!, path, reason: 'generated' })),
  };
}

async function keepVaryingValues(
  first: Rendering,
  renderer: Renderer,
  options: KeepOptions,
): Promise<RenderingWithLiveValues> {
  const { requests, rotate } = options;
  const render = objectsOf(first);
  const others = [objectsOf(await renderer.again())];
  const differing = varyingFields(render, others);
  throwIfAny(
    rotate
      .filter((name) => !differing.some((field) => isData(field) && field.object.name === name))
      .map((name) => ({ message: `--rotate: no Secret ${name} has a value that differs from one render to the next` })),
  );
  if (differing.length === 0) return { ...first, generated: [], warnings: [] };

  const foundOf = await liveObjects(requests, render, differing);
  // A Secret that was deleted gets its recorded values back, since a database or a client may still hold them.
  const missing = distinct(differing.filter(isData).map(({ object }) => object)).filter(
    (object) => !foundOf(object) && !isHook(object) && !rotate.includes(object.name),
  );
  const recordedOf = bodiesIn((missing.length > 0 && (await options.recorded())) || []);
  const restored = missing.filter(recordedOf);
  const liveOf: BodyOf = (object) => (restored.includes(object) ? recordedOf(object) : foundOf(object));
  const { varying, generated, values } = await settle(render, others, liveOf, renderer, options);
  const settled = withValues(render, values);

  // The ledger comes first: a run that was stopped may have written a Secret, and not yet the checksum of it.
  const checksums = values.filter((field) => isChecksum(field) && isAsRendered(field));
  const recorded = checksums.length > 0 ? await options.recorded() : undefined;
  const former = recorded ? bodiesIn(recorded) : liveOf;
  const kept = checksumsFrom(former, checksums, settled, varying);
  const open = checksums.filter(
    ({ object, path }) => !kept.some((each) => each.object === object && each.path === path),
  );
  const next = open.length > 0 && generated.hasNewValue ? await nextRun(settled, renderer) : undefined;
  const foreseen = next ? checksumsFrom(bodiesIn(next), open, settled, varying) : [];

  const replaced = [...values.filter((field) => !isAsRendered(field)), ...kept];
  const substituted = (notes: string): string =>
    Buffer.from(generated.substitute(Buffer.from(notes).toString('latin1')), 'latin1').toString();
  const releases = first.desired.releases?.map((each) => ({ ...each, notes: each.notes && substituted(each.notes) }));
  return {
    ...withFields({ desired: { ...first.desired, releases } }, [...values, ...kept, ...foreseen], replaced),
    varying: values,
    warnings: distinct([...restored.map(restoredWarning), ...generated.notices.map(warningOf)]),
  };
}

async function settle(
  render: Render,
  others: Render[],
  liveOf: BodyOf,
  renderer: Renderer,
  options: KeepOptions,
): Promise<{ varying: VaryingField[]; generated: GeneratedValues; values: FieldValue[] }> {
  const { requests, hasher, rotate } = options;
  const varying = varyingFields(render, others);
  const generated = new GeneratedValues(render, varying, liveOf, rotate);
  if (generated.needsMoreRenders && others.length + 1 < MOST_RENDERS) {
    const more = await Promise.all([renderer.again(), renderer.again()]);
    return settle(render, [...others, ...more.map(objectsOf)], liveOf, renderer, options);
  }
  const revealing = generated.hasLiveHash ? await ifItRenders(renderer.revealingPasswords()) : undefined;
  const revealed = bodiesIn(revealing ?? []);
  const passwordsOf = (field: Field): string[] =>
    revealedPasswords(new TextCodec().compact(textIn(revealed(field.object), field) ?? ''));
  return { varying, generated, values: await generated.settle(requests.clients.clock.now(), hasher, passwordsOf) };
}

/**
 * What the next run will render. A chart that looks its password up generates one for the Secret and another for the
 * checksum of that Secret, so the next run would have a new checksum and restart the pods for nothing.
 */
async function nextRun(applied: Render, renderer: Renderer): Promise<Render | undefined> {
  const again = (): Promise<Rendering> => renderer.after(applied);
  const [render, twin] = await Promise.all([ifItRenders(again()), ifItRenders(again())]);
  if (!render || !twin) return undefined;
  // Only the settings are compared, so what is still random can be taken whole.
  const bodyOf = bodiesIn(applied);
  const values = varyingFields(render, [twin]).flatMap((field) => {
    const value = textIn(bodyOf(field.object), field);
    return value === undefined ? [] : { ...field, value };
  });
  return withValues(render, values);
}

/** The checksums of another version of the objects, where that has the same settings. */
function checksumsFrom(
  other: BodyOf,
  checksums: readonly FieldValue[],
  settled: Render,
  varying: readonly VaryingField[],
): FieldValue[] {
  const hasSameSettings = sameSettingsTest(settled, varying, other);
  return checksums.flatMap((field) => {
    const value = textIn(other(field.object), field);
    return value !== undefined && hasSameSettings(field.object) ? { ...field, value } : [];
  });
}

async function liveObjects(requests: Requests, render: Render, varying: readonly VaryingField[]): Promise<BodyOf> {
  const configs = varying.some(isChecksum) ? render.filter(isConfig) : [];
  const objects = distinct([...varying.map(({ object }) => object), ...configs]);
  const found = await readLiveObjects(requests, objects, () => true);
  const unknown = varying.find((field) => isData(field) && !found.has(field.object.key));
  if (unknown) throw new Error(`${fullNameOf(unknown.object)} cannot be read, so its generated values cannot be kept.`);
  return ({ key }) => found.get(key);
}

async function liveBodies(requests: Requests, objects: Render): Promise<BodyOf> {
  const found = await readLiveObjects(requests, objects, () => true);
  return ({ key }) => found.get(key);
}

/** A trial render may fail, and that is not the user's fault. */
async function ifItRenders(rendering: Promise<Rendering>): Promise<Render | undefined> {
  try {
    return objectsOf(await rendering);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function objectsOf({ desired }: Rendering): Render {
  return desired.entries.map(({ object }) => object);
}

function bodiesIn(render: Render): BodyOf {
  const bodies = new Map(render.map(({ key, body }) => [key, body]));
  return ({ key }) => bodies.get(key);
}

function isAsRendered({ value, renders }: FieldValue): boolean {
  return value === renders[0];
}

function restoredWarning(object: KubeObject): string {
  return `${fullNameOf(object)} is missing, so it gets the values that the last revision generated. Rotate it for new ones.`;
}

function warningOf({ object, path, code }: Notice): string {
  const field = `${path.join('.')} of ${fullNameOf(object)}`;
  const renewed = `The generated certificates and keys of ${fullNameOf(object)} are renewed`;
  switch (code) {
    case 'expiring':
      return `${renewed}: a certificate has expired or is about to.`;
    case 'changed':
      return `${renewed}: the chart asks for other names, another lifetime or another type of key.`;
    case 'missing':
      return `${renewed}: the cluster lacks a certificate or a key that goes with them.`;
    case 'mismatched':
      return `${renewed}: the live certificates, keys and CA do not belong together.`;
    case 'not-found':
      return `${field} gets a newly generated part, since the live value has nothing in its place.`;
    case 'too-large':
      return `${field} stays as it is, with any change to it left out: it is too large to find its random parts in.`;
    case 'password-unknown':
      return `${field} keeps its hash, since it is not known which password that is of. Rotate it if the password has changed.`;
  }
}
