import { resolve } from 'node:path';
import { holdsCiphertext } from '../../../kube/secrets/sops.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { confined, escapingLinkError } from '../../files/confine.ts';
import { isInside, readStandardInput, realPathOf, STANDARD_INPUT } from '../../files/files.ts';
import { InvalidSource, LoadMessages, renderFailed } from '../../result/result.ts';
import type { Release, Values } from '../release.ts';

/** The part of a release that the user's `ChartOptions` give. */
export async function chartSettingsOf(context: LoadContext): Promise<Omit<Release, 'chart' | 'name' | 'namespace'>> {
  const { options } = context;
  const { set, setString, setJson, setLiteral, skipCrds, postRenderer: command, postRendererArgs: args = [] } = options;
  const values: Values[] = [];
  const setFile: ({ key: string } & Values)[] = [];
  for (const file of options.values ?? []) values.push(await valuesIn(file, context));
  for (const { key, path } of options.setFile ?? []) setFile.push({ key, ...(await valuesIn(path, context)) });
  const postRenderer = command === undefined ? undefined : { command, args };
  return {
    values,
    set,
    setString,
    setJson,
    setLiteral,
    setFile,
    skipCrds,
    postRenderer,
    secretValues: options.secretValues,
  };
}

async function valuesIn(file: string, context: LoadContext): Promise<Values> {
  const { options, base, boundary } = context;
  if (file === STANDARD_INPUT && !options.confined) return { text: await valuesFromStandardInput(context) };
  const path = resolve(base, file);
  if (options.confined && !isInside(realPathOf(base), realPathOf(path))) confined(base, path);
  const fault = escapingLinkError(path, boundary.roots, (link) => context.show(link));
  if (fault) throw new InvalidSource('source-escapes', fault);
  return { path };
}

function valuesFromStandardInput(context: LoadContext): Promise<string> {
  const { paths, live } = context.options;
  return context.once(['values', STANDARD_INPUT], async () => {
    if (paths.includes(STANDARD_INPUT)) throw renderFailed('standard input cannot hold both manifests and values');
    const messages = new LoadMessages();
    const text = await readStandardInput(messages);
    if (text === undefined) throw renderFailed(`standard input: ${messages.problems[0]!.message}`);
    if (live && holdsCiphertext(text)) throw renderFailed('standard input is encrypted with SOPS; decrypt it first');
    return text;
  });
}
