//! Makes and removes something once without trouble, and then once for each crash at each write.

use std::process::{Command, Stdio};

use super::writes::{Crash, Writes};
use crate::support::Ran;
use crate::support::cases::{assert_same, objects_of, without_residue};
use crate::support::process::{kill, wait_until};
use crate::support::site::Site;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Make,
    Remove,
}

/// Something that a job makes, and another removes.
pub trait Subject {
    /// Whether it lives partly on a host that serves every trial. Each trial then ends with a removal.
    const SHARES_A_HOST: bool = false;

    fn new_site(&self) -> Site;

    fn job(&self, site: &Site, step: Step) -> Command;

    fn run_to_its_end(&self, site: &Site, step: Step) -> Ran {
        Ran::of(&mut self.job(site, step))
    }

    /// One line for each thing that exists.
    fn state(&self, site: &Site) -> Vec<String> {
        objects_of(site)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub crash: Crash,
    /// Which write it strikes, counted from 0.
    pub write: usize,
    course: Course,
}

#[derive(Clone, Copy, Debug)]
enum Course {
    /// The making crashes and runs again, and then so does the removal.
    Reruns,
    /// The making crashes, and what it left is removed.
    RemovalOfTheHalfMade,
}

pub struct Harness<'a, S> {
    subject: &'a S,
    writes: Writes<'a>,
    before: Vec<String>,
    made: Vec<String>,
    pub writes_to_make: usize,
    pub writes_to_remove: usize,
}

impl<'a, S: Subject> Harness<'a, S> {
    /// Learns from a clean run how many writes there are, and what the states should be.
    pub fn new(subject: &'a S, writes: Writes<'a>) -> Self {
        let site = subject.new_site();
        let writes_of = |step: Step| {
            writes.start_counting(&site);
            subject.run_to_its_end(&site, step).succeeds();
            let count = writes.count(&site);
            assert_ne!(count, 0, "{step:?} made no write");
            count
        };
        let before = without_residue(subject.state(&site));
        let writes_to_make = writes_of(Step::Make);
        let made = subject.state(&site);
        assert_ne!(without_residue(made.clone()), before, "the state does not show what was made");
        let writes_to_remove = writes_of(Step::Remove);
        assert_same(&without_residue(subject.state(&site)), &before, "after a clean removal");
        Self { subject, writes, before, made, writes_to_make, writes_to_remove }
    }

    pub fn trials(&self) -> Vec<Trial> {
        let mut trials = Vec::new();
        for write in 0..self.writes_to_make.max(self.writes_to_remove) {
            for crash in Crash::ALL {
                trials.push(Trial { crash, write, course: Course::Reruns });
                if write < self.writes_to_make && crash != Crash::LostReply {
                    trials.push(Trial { crash, write, course: Course::RemovalOfTheHalfMade });
                }
            }
        }
        trials
    }

    pub fn survives_every_trial(&self) {
        for trial in self.trials() {
            self.survives(trial);
        }
    }

    pub fn survives(&self, trial: Trial) {
        let site = self.subject.new_site();
        match trial.course {
            Course::Reruns => {
                if trial.write < self.writes_to_make {
                    self.recovers(&site, Step::Make, trial);
                } else {
                    self.converges(&site, Step::Make, trial);
                }
                if trial.write < self.writes_to_remove {
                    self.recovers(&site, Step::Remove, trial);
                } else if S::SHARES_A_HOST {
                    self.converges(&site, Step::Remove, trial);
                }
            }
            Course::RemovalOfTheHalfMade => {
                self.kill_at_write(&site, Step::Make, trial);
                self.converges(&site, Step::Remove, trial);
            }
        }
    }

    fn recovers(&self, site: &Site, step: Step, trial: Trial) {
        if trial.crash != Crash::LostReply {
            self.kill_at_write(site, step, trial);
            return self.converges(site, step, trial);
        }
        self.writes.arm(site, trial.crash, trial.write);
        let mut ran = self.subject.run_to_its_end(site, step);
        assert!(self.writes.is_struck(site), "{step:?} ended before {trial:?}: {}", ran.output);
        // A job sits through a request's lost reply. It never sends a command twice, so there it may have to give up.
        let has_failed_in_order = [2, 4].contains(&ran.code);
        if matches!(self.writes, Writes::Commands(_)) && has_failed_in_order {
            ran = self.subject.run_to_its_end(site, step);
        }
        self.check(site, step, trial, &ran);
    }

    fn kill_at_write(&self, site: &Site, step: Step, trial: Trial) {
        self.writes.arm(site, trial.crash, trial.write);
        let mut job = self.subject.job(site, step).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the write", || {
            assert_eq!(job.try_wait().unwrap(), None, "{step:?} ended before {trial:?}");
            self.writes.is_struck(site)
        });
        kill(&mut job);
    }

    fn converges(&self, site: &Site, step: Step, trial: Trial) {
        self.check(site, step, trial, &self.subject.run_to_its_end(site, step));
    }

    fn check(&self, site: &Site, step: Step, trial: Trial, ran: &Ran) {
        let when = format!("{step:?} in {trial:?}");
        assert_eq!(ran.code, 0, "{when}: {}", ran.output);
        let state = self.subject.state(site);
        match step {
            Step::Make => assert_same(&state, &self.made, &when),
            Step::Remove => assert_same(&without_residue(state), &self.before, &when),
        }
    }
}
