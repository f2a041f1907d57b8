// Describes a path that a manifest or a kustomization names, and that is not there.
import { basename, dirname, join, relative } from 'node:path';
import type { Defect } from '../../model/defect.ts';
import { pathOfText } from '../../model/json.ts';
import type { Origin } from '../../model/object.ts';
import { nearestTo } from '../../model/spelling.ts';
import { InvalidSource } from '../result/result.ts';
import { parseDocuments } from '../yaml/documents.ts';
import { leadsOut, type Folder } from '../files/confine.ts';
import { ancestorsOf, kindOfPath, namesIn, readText } from '../files/files.ts';

/** `missing` is where `written` leads. */
export function missingPath(written: string, missing: Folder, origin?: Origin): Defect {
  return { code: 'missing-path', text: `${written} is not there`, written, meant: meantBy(written, missing), origin };
}

interface PathReference {
  readonly written: string;
  /** The kustomization that names it, unless the object that declares the source does. */
  readonly namedIn?: string;
  /** The repository that it is in, if that may be another than the one that was searched. */
  readonly repository?: string;
}

/** Returns the path, or throws if nothing is there. */
export function existing(
  target: Folder,
  { written, namedIn, repository }: PathReference,
  context: { show(path: string): string },
): string {
  if (kindOfPath(target.path)) return target.path;
  const origin = namedIn === undefined ? undefined : originIn(namedIn, written, context.show(namedIn));
  const message = `${context.show(target.path)}: no such file or folder`;
  throw new InvalidSource('source-missing', message, { ...missingPath(written, target, origin), repository });
}

/** Returns nothing for a path that the object which declares the source adds to the kustomization. */
function originIn(path: string, text: string, file: string): Origin | undefined {
  const [document] = parseDocuments(readText(path) ?? '', file);
  const field = pathOfText(document?.value, text);
  return field && { file, line: document!.lineOf(field) };
}

/** Corrects the first step of the path that is missing, if the rest is then there. */
function meantBy(written: string, { path, repository }: Folder): string | undefined {
  const first = ancestorsOf(path).findLast((step) => !kindOfPath(step));
  if (first === undefined || leadsOut(repository, dirname(first))) return undefined;
  const [folder, wrong, rest] = [dirname(first), basename(first), relative(first, path)];
  const names = namesIn(folder).filter(
    (name) => kindOfPath(join(folder, name, rest)) && !leadsOut(repository, join(folder, name, rest)),
  );
  const right = nearestTo(wrong, names);
  const steps = written.split('/');
  return right && steps.includes(wrong) ? steps.with(steps.lastIndexOf(wrong), right).join('/') : undefined;
}
