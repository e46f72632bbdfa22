import type { Finding, Rule, Subject } from '../rule.js';
import { findDoubts } from './doubts.js';
import { exceeded } from './exceeded.js';
import { assessFit } from './fit.js';
import { checkHeadroom } from './headroom.js';
import { checkMissingClaims } from './missing-claims.js';
import { checkUnsteered, mutate } from './steer.js';

export const attachLimit: Rule = { mutate, validate };

function validate(subject: Subject): Finding[] {
  const fit = assessFit(subject);
  const denial = fit && exceeded(fit);
  if (denial) return [denial];
  const warnings = fit ? [checkUnsteered(subject, fit), ...findDoubts(subject, fit), checkHeadroom(subject, fit)] : [];
  return [checkMissingClaims(subject), ...warnings].filter((finding) => !!finding);
}
