// Expands a ResourceSet, as internal/builder/resourceset.go of controlplaneio-fluxcd/flux-operator does.
import { listAt, textAt, valueAt, type Json, type JsonObject, type Path } from '../../../model/json.ts';
import { fullNameOf, keyOf, nameOf, originOf, type Manifest } from '../../../model/object.ts';
import { withoutReason } from '../../context/trust-boundary.ts';
import { renderGoTemplate, type Dialect } from '../../go-template/evaluate.ts';
import { FUNCTIONS } from '../../go-template/functions.ts';
import { asText, type Value } from '../../go-template/values.ts';
import { Omissions } from '../../result/omissions.ts';
import { InvalidSource, LoadMessages, renderFailed, UnreadSource } from '../../result/result.ts';
import { parseDocuments } from '../../yaml/documents.ts';
import { manifestsIn } from '../../yaml/manifests.ts';
import type { LoadedSource, ParentStack } from '../source.ts';
import { withCommonMetadata } from './kustomization.ts';
import { inputSetsOf } from './resource-set-inputs.ts';

const RECONCILE = 'fluxcd.controlplane.io/reconcile';
const LONGEST_SLUG = 63;
const MOST_OBJECTS = 20_000;

/** `undefined` stands for the one rendering of a ResourceSet that has no inputs. */
type InputSet = JsonObject | undefined;

export function readResourceSet(owner: Manifest, parent: ParentStack): LoadedSource {
  const { options, boundary } = parent.context;
  if (owner.annotations[RECONCILE] === 'disabled') {
    throw new UnreadSource('suspended', `it has ${RECONCILE}: disabled, so it generates nothing`);
  }
  const omissions = new Omissions(options);
  const sets = inputSetsOf(owner, parent, omissions);
  omissions.requireSome(sets);
  const hasProviders = listAt(owner.body, 'spec', 'inputsFrom').length > 0;
  const omitted = omissions.content(nameOf(owner), owner.origin);
  try {
    const generated = generate(owner, sets.length > 0 || hasProviders ? sets : [undefined]);
    const manifests = withCommonMetadata(generated, owner, omitted.messages);
    return {
      ...omitted,
      manifests,
      deployer: 'flux',
      namespace: owner.namespace || parent.namespace,
      cluster: parent.cluster,
    };
  } catch (error) {
    // The template or its inputs may have come from a mapped folder.
    throw error instanceof InvalidSource && boundary.mapsOutside
      ? renderFailed(withoutReason('its template failed'))
      : error;
  }
}

function generate(owner: Manifest, sets: readonly InputSet[]): Manifest[] {
  const steps = listAt(owner.body, 'spec', 'steps');
  if (steps.length === 0) return objectsAt(['spec'], owner, sets);
  if (templatesAt(['spec'], owner).length > 0) throw renderFailed('it has steps beside resources; keep one of them');
  const seen = new Set<string>();
  return steps.flatMap((_, step) =>
    objectsAt(['spec', 'steps', step], owner, sets).map((manifest) => {
      if (seen.size === seen.add(keyOf(manifest)).size)
        throw renderFailed(`two of its steps have ${fullNameOf(manifest)}`);
      return { ...manifest, step };
    }),
  );
}

interface Template {
  readonly text: string;
  readonly path: Path;
}

/** An entry of `resources` is written as YAML and then rendered, so that an action can give a number or a map. */
function templatesAt(at: Path, { body }: Manifest): Template[] {
  const text = textAt(body, ...at, 'resourcesTemplate');
  return [
    ...listAt(body, ...at, 'resources').map((resource, index) => ({
      text: toYaml(resource),
      path: [...at, 'resources', index],
    })),
    ...(text ? [{ text, path: [...at, 'resourcesTemplate'] }] : []),
  ];
}

/** Of two objects with one identity, the first counts. */
function objectsAt(at: Path, owner: Manifest, sets: readonly InputSet[]): Manifest[] {
  const objects = new Map<string, Manifest>();
  for (const template of templatesAt(at, owner)) {
    for (const manifest of sets.flatMap((inputs) => render(template, inputs, owner))) {
      if (manifest.annotations[RECONCILE] !== 'disabled' && !objects.has(keyOf(manifest)))
        objects.set(keyOf(manifest), manifest);
    }
    if (objects.size > MOST_OBJECTS) {
      throw new UnreadSource('unsupported-generator', `it generates more than ${MOST_OBJECTS} objects; split it`);
    }
  }
  return [...objects.values()];
}

function render({ text, path }: Template, inputs: InputSet, owner: Manifest): Manifest[] {
  const functions = { inputs: (): Json => inputs ?? {}, slugify, toYaml, mustToYaml: toYaml };
  const dialect: Dialect = { delimiters: ['<<', '>>'], functions };
  const messages = new LoadMessages();
  const lineOf = (field: Path): number => originOf({ object: owner, path: [...path, ...field] }).line;
  const origin = originOf({ object: owner, path });
  const manifests = parseDocuments(renderGoTemplate(text, null, true, dialect), origin.file, messages)
    .filter(({ value }) => valueAt(value, 'kind') !== undefined)
    .flatMap(({ value }) => manifestsIn({ value, origin, lineOf }, messages));
  const [problem] = messages.problems;
  if (problem) throw renderFailed(`an object that it generates is not valid: ${problem.message}`);
  return manifests;
}

/** Unlike Helm's, it keeps the last line break. */
function toYaml(value: Value): string {
  return `${asText(FUNCTIONS.toYaml!(value))}\n`;
}

function slugify(text: Value): Value {
  return FUNCTIONS.slugify!(LONGEST_SLUG, true, text);
}
