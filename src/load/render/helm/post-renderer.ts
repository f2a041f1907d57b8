import { devNull } from 'node:os';
import { resolve } from 'node:path';
import { HELM_HOOK, isInCrdsFolder } from '../../../deployers/helm/annotations.ts';
import { secretValuesOf, type SecretValue } from '../../../kube/secrets/values.ts';
import type { JsonObject } from '../../../model/json.ts';
import { typeOf, type Manifest } from '../../../model/object.ts';
import { attempt } from '../../../model/problem.ts';
import type { PostRenderer } from '../../config/chart-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { programPath, runProgram } from '../../programs/run-program.ts';
import { LoadMessages, renderFailed } from '../../result/result.ts';
import { asDocument } from '../../yaml/as-document.ts';
import { parseManifests } from '../../yaml/manifests.ts';
import type { Release } from '../release.ts';
import { maskedFailure, secretsOfRelease } from '../render-errors.ts';
import { Sandbox } from '../sandbox.ts';

/**
 * Passes a chart's manifests through the release's post-renderer. A program gets no hooks, as under Helm 3, and a plugin
 * does, as under Helm 4. Neither gets what is in crds/.
 */
export async function postRendered(
  manifests: readonly Manifest[],
  release: Release,
  sandbox: Sandbox,
  context: LoadContext,
): Promise<Manifest[]> {
  const renderer = release.postRenderer!;
  const { command, args } = renderer;
  const program = /[\\/]/.test(command) ? resolve(context.base, command) : attempt(() => programPath(command));
  const isSpared = (manifest: Manifest): boolean =>
    isInCrdsFolder({ ...manifest, type: typeOf(manifest) }) || (!!program && HELM_HOOK in manifest.annotations);
  const given = manifests.filter((manifest) => !isSpared(manifest));
  const secrets = (): SecretValue[] => [
    ...secretsOfRelease(release, sandbox, context),
    ...given.filter(({ kind }) => kind === 'Secret').flatMap(({ body }) => secretValuesOf(body)),
  ];
  const bodies = given.map(({ body }) => body);
  const running = program
    ? runProgram(program, args, { input: asStream(bodies) })
    : runPlugin(renderer, bodies, context);
  const output = await running.catch((error) => {
    throw maskedFailure(error, sandbox.files, secrets, context);
  });

  const messages = new LoadMessages();
  const results = parseManifests(output.toString(), command, messages);
  const [problem] = messages.problems;
  if (problem) throw renderFailed(`line ${problem.line} of what ${command} printed is not valid: ${problem.message}`);
  // A broken pipeline prints nothing, and everything would then be pruned.
  if (results.length === 0 && given.length > 0) throw renderFailed(`the post-renderer ${command} printed no manifest`);
  const nameOf = (manifest: Manifest): string => `${typeOf(manifest)}/${manifest.name}`;
  const sources = new Map(given.map((manifest) => [nameOf(manifest), manifest]));
  const placed = results.map((result): Manifest => {
    const { origin, template, lineOf } = sources.get(nameOf(result)) ?? { ...result, template: command };
    return { ...result, origin, template, lineOf };
  });
  return [...manifests.filter(isSpared), ...placed];
}

function asStream(bodies: readonly JsonObject[]): string {
  return bodies.map((body) => `---\n${asDocument(body)}`).join('');
}

/** Only Helm can run a plugin, so it renders a chart that holds nothing but these manifests. */
function runPlugin(
  { command, args }: PostRenderer,
  bodies: readonly JsonObject[],
  context: LoadContext,
): Promise<Buffer> {
  const sandbox = new Sandbox(context);
  sandbox.write('Chart.yaml', '{apiVersion: v2, name: rendered, version: 1.0.0}');
  // Helm trims each document, which would take the line break off a block of text at its end.
  sandbox.write('manifests', asStream(bodies.map(({ apiVersion, ...rest }) => ({ ...rest, apiVersion }))));
  sandbox.write('templates/all.yaml', '{{ .Files.Get "manifests" }}');
  const flags = [`--post-renderer=${command}`, ...args.map((arg) => `--post-renderer-args=${arg}`)];
  return sandbox.unpacked((folder) =>
    runProgram(programPath('helm'), ['template', ...flags, folder], { env: { KUBECONFIG: devNull } }),
  );
}
