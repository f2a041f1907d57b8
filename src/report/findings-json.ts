import type { CheckResult } from '../check/check.ts';
import { isFault, type Finding } from '../check/finding.ts';
import type { Note } from '../model/need.ts';
import { identityOf } from '../model/object.ts';
import { verdictOf } from '../prove/fault.ts';

export function checkJson(result: CheckResult, unread: readonly Note[]): object {
  return {
    verdict: verdictOf(result.findings.filter(isFault) as never),
    complete: unread.length === 0,
    deployer: result.deployer,
    objects: result.objects,
    findings: result.findings.map(findingJson),
    assumed: result.assumed.map(noteJson),
    unread: unread.map(noteJson),
  };
}

function findingJson({ phase, kind, code, message, help, objects, chain }: Finding): object {
  return {
    phase,
    kind,
    code,
    message,
    help,
    objects: objects.map(identityOf),
    chain: chain.map(({ object, event, text, because, imposedBy, origin }) => ({
      object: object && identityOf(object),
      event,
      text,
      because,
      imposedBy,
      ...origin,
    })),
  };
}

function noteJson({ code, message, object, origin = object?.origin }: Note): object {
  return { code, message, object: object && identityOf(object), ...origin };
}
