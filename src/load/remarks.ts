import type { Note } from '../model/need.ts';
import type { Problem } from '../model/problem.ts';

/** What reading has to say besides its result. It is collected, so that one run reports everything. */
export class Remarks {
  readonly problems: Problem[] = [];
  readonly assumed: Note[] = [];
  readonly unread: Note[] = [];
}
