// Has the user's helmfile program render templates. It is given each text and its data, and never the helmfile itself,
// since even `helmfile build` runs that file's hooks and the program that its `helmBinary` names.
import * as v from 'valibot';
import { cached } from '../../../model/collections.ts';
import { toYamlText, valueAt, type JsonObject } from '../../../model/json.ts';
import { attempt } from '../../../model/problem.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { namesIn } from '../../files/files.ts';
import { putOnDisk } from '../../files/held-files.ts';
import { ProgramFailure, programPath, runProgram } from '../../programs/run-program.ts';
import { lineBreaksIn } from '../../yaml/field-lines.ts';
import { failed, located, unsupported, type HelmfileFault } from './fault.ts';
import type { LineMap } from './parse-state.ts';
import { findSwitchedOff, withFilesRead } from './switched-off.ts';

interface Template {
  readonly text: string;
  /** Where `readFile` starts from, and where the `_*.tpl` helpers are. */
  readonly folder: string;
  readonly data: JsonObject;
  readonly originOf: LineMap;
}

const FIELD_ACTION = /\{\{\s*((?:\.[A-Za-z_]\w*)+)\s*\}\}/g;
const HELPER = /^_.*\.tpl$/;
const Listing = v.array(v.object({ name: v.string() }));

export class Templates {
  readonly #context: LoadContext;
  readonly #readFile: (folder: string, name: string) => string | undefined;
  /** For each folder, the templates that the next run of the program will render. */
  readonly #batches = new Map<string, { templates: Template[]; results: Promise<string[]> }>();

  constructor(context: LoadContext, readFile: (folder: string, name: string) => string | undefined) {
    this.#context = context;
    this.#readFile = readFile;
  }

  async render(template: Template): Promise<string> {
    const plain = withFields(template);
    if (plain !== undefined) return plain;
    const { text, folder, data, originOf } = template;
    const { live, confined } = this.#context.options;
    const origin = originOf(lineBreaksIn(text, text.indexOf('{{')) + 1);
    if (confined) throw unsupported(origin, 'its template needs the helmfile program, which is not run here');
    const safe = live ? template : this.#withoutCommands(template);
    const key = ['helmfile', Boolean(live), folder, safe.text, data, origin];
    return this.#context.once(key, () => located(origin, () => this.#inBatch(safe)));
  }

  #withoutCommands(template: Template): Template {
    const { folder, originOf } = template;
    const text = withFilesRead(template.text, (name) => this.#readFile(folder, name));
    const own = findSwitchedOff(text, true);
    if (own) throw switchedOff(own.name, originOf, own.line);
    for (const name of namesIn(folder).filter((each) => HELPER.test(each))) {
      const helper = this.#readFile(folder, name);
      if (helper === undefined) throw failed(originOf(1), `its helper ${name} is not a file of its repository`);
      const found = findSwitchedOff(helper);
      if (found) throw switchedOff(`${found.name} in ${name}`, originOf, 1);
    }
    return { ...template, text };
  }

  /** The program takes some tenths of a second to start, so templates that are asked for together share a run. */
  async #inBatch(template: Template): Promise<string> {
    const { templates, results } = cached(this.#batches, template.folder, () => {
      const gathered: Template[] = [];
      const run = (): Promise<string[]> => (this.#batches.delete(template.folder), this.#run(gathered));
      return { templates: gathered, results: new Promise(setImmediate).then(run) };
    });
    const index = templates.push(template) - 1;
    try {
      // The error of a run does not say which of its templates failed.
      return await results.then(
        (all) => all[index]!,
        async (error: unknown) => {
          if (templates.length === 1) throw error;
          return (await this.#run([template]))[0]!;
        },
      );
    } catch (error) {
      throw error instanceof ProgramFailure ? faultOf(error, template) : error;
    }
  }

  /** Each result comes back as the name of a release, in a helmfile that holds nothing else. */
  async #run(templates: readonly Template[]): Promise<string[]> {
    const literal = (text: string): string => `(b64dec "${Buffer.from(text).toString('base64')}")`;
    const releases = templates.map(({ text, data }, index) => {
      const rendered = `tpl ${literal(text)} (fromYaml ${literal(toYamlText(data))})`;
      return `- {chart: a/b, name: "${index}-{{ ${rendered} | b64enc }}"}`;
    });
    const args = ['--file=-', '--environment=default', 'list', '--skip-charts', '--output=json'];
    putOnDisk(templates[0]!.folder);
    const output = await runProgram(programPath('helmfile'), [`--helm-binary=${programPath('helm')}`, ...args], {
      cwd: templates[0]!.folder,
      input: ['releases:', ...releases, ''].join('\n'),
      env: {
        HELMFILE_RENDER_YAML: 'true',
        HELMFILE_UPGRADE_NOTICE_DISABLED: 'true',
        ...(!this.#context.options.live && { HELMFILE_DISABLE_INSECURE_FEATURES: 'true' }),
      },
    });
    const listing = v.safeParse(
      Listing,
      attempt((): unknown => JSON.parse(output.toString())),
    );
    if (!listing.success || listing.output.length !== templates.length)
      throw failed(templates[0]!.originOf(1), 'helmfile did not print what was expected; Tideway needs version 1');
    const results = new Map(listing.output.map(({ name }) => name.split('-') as [string, string]));
    return templates.map((_, index) => Buffer.from(results.get(String(index))!, 'base64').toString());
  }
}

/** Renders a text whose actions all name a field that holds text, such as `{{ .Release.Name }}`. That needs no program. */
function withFields({ text, data }: Template): string | undefined {
  const valueOf = (fields: string): unknown => valueAt(data, ...fields.slice(1).split('.'));
  const rest = text.replace(FIELD_ACTION, (action, fields: string) =>
    typeof valueOf(fields) === 'string' ? ' ' : action,
  );
  return rest.includes('{{') ? undefined : text.replace(FIELD_ACTION, (_, fields: string) => valueOf(fields) as string);
}

function switchedOff(what: string, originOf: LineMap, line: number): HelmfileFault {
  return unsupported(originOf(line), `its template calls ${what}, which runs only under \`plan\` and \`apply\``);
}

/** Go's errors may quote values, so only the field or the function is named, with a few causes that are safe to show. */
function faultOf(error: ProgramFailure, { originOf }: Template): Error {
  const [, digits, rest = ''] = error.find(/error calling tpl: template: stringTemplate:(\d+)(?::\d+)?: (.*)/s) ?? [];
  if (!digits) return error.masked((text) => text.replace(/\(b64dec .*/s, ''));
  const origin = originOf(Number(digits));
  const called = [...rest.matchAll(/error calling (\w+): /g)].at(-1)?.[1];
  if (called && rest.includes('HELMFILE_DISABLE_INSECURE_FEATURES'))
    return switchedOff(called, originOf, Number(digits));
  const variable = /required env var `(\w+)` is not set/.exec(rest)?.[1];
  if (variable) return failed(origin, `its template needs the variable ${variable}; set it`);
  const field = /at <([$.][\w.]*)>: (?:map has no entry|nil pointer|can't evaluate)/.exec(rest)?.[1];
  if (field) return failed(origin, `its template reads ${field}, which has no value in this environment`);
  const syntax = rest.startsWith('executing') ? undefined : rest.split('\n')[0];
  if (syntax) return failed(origin, `its template is wrong: ${syntax}`);
  return failed(origin, `its template fails${called ? ` in ${called}` : ''}; \`helmfile build\` shows why`);
}
