import { recordAt, textAt, type Json, type JsonObject, type Path } from './json.ts';

export interface Identity {
  /** Absent for the default cluster. */
  readonly cluster?: string;
  readonly group: string;
  readonly kind: string;
  /** Empty for a cluster-scoped object. */
  readonly namespace: string;
  readonly name: string;
}

export interface Origin {
  readonly file: string;
  readonly line: number;
}

export type StringMap = Readonly<Record<string, string>>;

/** One manifest as it was read, before it is placed in a namespace. */
export interface Manifest {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly name: string;
  /** As written; empty if the manifest names none. */
  readonly namespace: string;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly body: JsonObject;
  readonly origin: Origin;
  /** The chart file named by the `# Source:` comment that `helm template` puts above a document. */
  readonly template?: string;
  /** The index of the ResourceSet's step that generates it. */
  readonly step?: number;
  /** The line of a field, or of its nearest ancestor that exists. Slow: meant for reports. */
  readonly lineOf?: (path: Path) => number;
}

/** A manifest with its final identity. */
export interface KubeObject extends Manifest, Identity {
  readonly key: string;
  /** `Kind` for the core group, otherwise `Kind.group`. */
  readonly type: string;
  /** Where its references are looked up: its namespace, or the stack's if it has none. */
  readonly home: string;
}

/** A location for a report. A field's line is looked up only if it is printed. */
export type Place = Origin | { readonly object: Manifest; readonly path: Path };

export function originOf(place: Place): Origin {
  if (!('object' in place)) return place;
  const { origin, lineOf } = place.object;
  return { file: origin.file, line: lineOf?.(place.path) ?? origin.line };
}

export function annotationPlace(object: Manifest, annotation: string): Place {
  return annotation in object.annotations ? { object, path: ['metadata', 'annotations', annotation] } : object.origin;
}

export function typeOf({ group, kind }: { group: string; kind: string }): string {
  return group === '' ? kind : `${kind}.${group}`;
}

export function keyOf(id: Identity): string {
  return `${id.cluster ?? ''}|${typeOf(id)}|${id.namespace}|${id.name}`;
}

/** The identity alone, as it appears in JSON output. */
export function identityOf({ cluster, group, kind, namespace, name }: Identity): Identity {
  return cluster === undefined ? { group, kind, namespace, name } : { cluster, group, kind, namespace, name };
}

/** `Kind name`, for sentences. */
export function nameOf(id: Pick<Identity, 'kind' | 'name'>): string {
  return `${id.kind} ${id.name}`;
}

/** `Kind namespace/name`, for lists in which two objects may differ by namespace alone. */
export function fullNameOf(id: Identity): string {
  return id.namespace === '' ? nameOf(id) : `${id.kind} ${id.namespace}/${id.name}`;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

/** Reads the `apiVersion` and `kind` of an object, or of a reference to one. */
export function groupVersionKindOf(object: Json | undefined): Pick<Manifest, 'group' | 'version' | 'kind'> {
  return { ...splitApiVersion(textAt(object, 'apiVersion') ?? ''), kind: textAt(object, 'kind') ?? '' };
}

/** Leaves out the version, for a look-up that any served version may answer. */
export function groupKindOf(object: Json | undefined): Pick<Manifest, 'group' | 'kind'> {
  const { group, kind } = groupVersionKindOf(object);
  return { group, kind };
}

export function isMarkedAsHook({ annotations }: Pick<Manifest, 'annotations'>): boolean {
  return 'argocd.argoproj.io/hook' in annotations || 'helm.sh/hook' in annotations;
}

export function annotationList(object: Pick<Manifest, 'annotations'>, annotation: string): string[] {
  const value = object.annotations[annotation];
  if (value === undefined) return [];
  return value
    .split(',')
    .map((entry) => entry.trim())
    .filter((entry) => entry !== '');
}

/** Reads both maps from a body that has been validated. A value that is not a scalar counts as empty. */
export function labelsAndAnnotationsOf(body: JsonObject): Pick<Manifest, 'labels' | 'annotations'> {
  const texts = (field: string): StringMap => {
    const entries = Object.entries(recordAt(body, 'metadata', field));
    return Object.fromEntries(entries.map(([key, value]) => [key, typeof value === 'object' ? '' : String(value)]));
  };
  return { labels: texts('labels'), annotations: texts('annotations') };
}

/** Reads a reference to an object. Its group is given as `group` or within `apiVersion`. */
export function identityIn(reference: Json | undefined, defaults: Partial<Identity> = {}): Identity {
  const field = (name: keyof Identity): string => textAt(reference, name) ?? defaults[name] ?? '';
  const apiVersion = textAt(reference, 'apiVersion');
  const group = apiVersion === undefined ? field('group') : splitApiVersion(apiVersion).group;
  return { group, kind: field('kind'), namespace: field('namespace'), name: field('name') };
}

/** Returns a copy with these annotations in place of its own, in its body too. */
export function withAnnotations(object: KubeObject, annotations: StringMap): KubeObject {
  const metadata = { ...recordAt(object.body, 'metadata'), annotations };
  return { ...object, annotations, body: { ...object.body, metadata } };
}

export function namespaceKey(name: string, cluster: string | undefined): string {
  return keyOf({ cluster, group: '', kind: 'Namespace', namespace: '', name });
}
