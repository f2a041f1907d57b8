import { isAbsolute, join, parse, resolve, sep } from 'node:path';
import type { JsonObject } from '../../../model/json.ts';
import type { Origin } from '../../../model/object.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { missingPath } from '../../context/missing-path.ts';
import { leadsOut } from '../../files/confine.ts';
import { kindOfPath, namesIn, readText } from '../../files/files.ts';
import { matchesName } from '../../files/globs.ts';
import { printableUrl } from '../../remote/remote.ts';
import { templateLines } from '../../render/helm/template-lines.ts';
import { LoadMessages } from '../../result/result.ts';
import { failed, HelmfileFault, unsupported } from './fault.ts';
import type { LineMap } from './parse-state.ts';
import { Templates } from './templates.ts';

export interface Text {
  readonly text: string;
  readonly originOf: LineMap;
}

export function isRemotePath(written: string): boolean {
  return !isAbsolute(written) && /::|:\/\//.test(written);
}

/** The files of one helmfile and of those that it includes. None may be outside its repository. */
export class StateFiles {
  /** Every file that has been looked up. */
  readonly used = new Set<string>();
  readonly messages = new LoadMessages();
  readonly templates: Templates;

  constructor(
    readonly repository: string,
    readonly context: LoadContext,
  ) {
    this.templates = new Templates(context, (folder, name) => {
      const path = resolve(folder, name);
      return leadsOut(repository, path) || kindOfPath(path) !== 'file' ? undefined : readText(path);
    });
  }

  /** Returns what a path or a glob matches. It is a fault if nothing does, unless `missingFileHandler` allows that. */
  find(folder: string, written: string, origin: Origin, missingFileHandler = 'Error'): string[] {
    if (isRemotePath(written)) {
      const url = printableUrl(written);
      throw unsupported(origin, `${url} is remote, and Tideway reads only local files there; commit a copy`);
    }
    const path = resolve(folder, written);
    const found = expand(path);
    if ([path, ...found].some((each) => leadsOut(this.repository, each)))
      throw new HelmfileFault('source-escapes', `the path ${written} leads out of its repository`, origin);
    for (const each of found) this.used.add(each);
    if (found.length > 0 || missingFileHandler !== 'Error') return found;
    const fault = new HelmfileFault('source-missing', `${this.context.show(path)}: no such file or folder`, origin);
    fault.defect = missingPath(written, { path, repository: this.repository }, origin);
    throw fault;
  }

  read(path: string): Text {
    const [file, messages] = [this.context.show(path), new LoadMessages()];
    const text = readText(path, messages, file);
    if (text === undefined) throw failed({ file, line: 1 }, messages.problems[0]!.message);
    return { text: text.replaceAll('\r\n', '\n'), originOf: (line) => ({ file, line }) };
  }

  /** Renders a template. Each line of the result is traced to the one that most likely made it. */
  async render({ text, originOf }: Text, folder: string, data: JsonObject): Promise<Text> {
    const rendered = await this.templates.render({ text, folder, data, originOf });
    if (rendered === text) return { text, originOf };
    let lines: ((line: number) => number) | undefined;
    return { text: rendered, originOf: (line) => originOf((lines ??= templateLines(rendered, text))(line)) };
  }
}

/** As Go's `filepath.Glob`. */
function expand(path: string): string[] {
  if (!/[*?[]/.test(path) || kindOfPath(path)) return kindOfPath(path) ? [path] : [];
  const { root } = parse(path);
  const matches = (folder: string, step: string): string[] =>
    namesIn(folder)
      .filter((name) => matchesName(step, name))
      .map((name) => join(folder, name));
  const steps = path.slice(root.length).split(sep);
  return steps.reduce((folders, step) => folders.flatMap((folder) => matches(folder, step)), [root]);
}
