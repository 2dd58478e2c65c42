//! Windows. The change and its undo are scheduled tasks, since sshd ends all that a session started.

use rackwright_ansible::connection::powershell;
use rackwright_ansible::modules::Result;
use rackwright_ansible::modules::windows::invoke;
use rackwright_core::value::{coerce, map};

use super::addressing::Addressing;
use super::interface::{Ending, Interface, Platform};

const TEMPLATE: &str = "windows-network.ps1.j2";

const READ: &str = "param($a)
@{ dhcp = (Get-NetIPInterface -InterfaceAlias $a.name -AddressFamily $a.family).Dhcp -eq 'Enabled'
   addresses = @(Get-NetIPAddress -InterfaceAlias $a.name -AddressFamily $a.family -ErrorAction SilentlyContinue | \
     Where-Object { $_.PrefixOrigin -ne 'WellKnown' } |
     ForEach-Object { $_.IPAddress + '/' + $_.PrefixLength })
   routes = @(Get-NetRoute -InterfaceAlias $a.name -AddressFamily $a.family -ErrorAction SilentlyContinue |
     ForEach-Object { @{ destination = $_.DestinationPrefix; gateway = $_.NextHop; metric = $_.RouteMetric } }) }";

const BEGIN: &str = "param($a)
$register = { param($name, $arguments, $seconds)
  $action = New-ScheduledTaskAction -Execute powershell -Argument $arguments
  $trigger = New-ScheduledTaskTrigger -Once -At (Get-Date).AddSeconds($seconds)
  $null = Register-ScheduledTask -TaskName $name -Action $action -Trigger $trigger -User SYSTEM -RunLevel Highest }
& $register ($a.job + '-undo') $a.undo $a.seconds
& $register $a.job $a.change 86400
Start-ScheduledTask -TaskName $a.job
$true";

/// 267009 is "running", and 267011 "has not run yet".
const OUTCOME: &str = "param($a) $result = (Get-ScheduledTaskInfo -TaskName $a).LastTaskResult; \
    @{ done = $result -notin 267009, 267011; result = $result }";

const UNCONFIRMED: &str = "param($a)
@{ names = @(Get-ScheduledTask -TaskName $a -ErrorAction SilentlyContinue | ForEach-Object { $_.TaskName } |
     Where-Object { (Get-ScheduledTaskInfo -TaskName $_).LastTaskResult -in 267009, 267011 }) }";

const COMMIT: &str = "param($a)
if ((Get-ScheduledTaskInfo -TaskName ($a + '-undo')).LastTaskResult -ne 267011) { throw 'the undo has started already' }
Unregister-ScheduledTask -TaskName ($a + '-undo') -Confirm:$false; \
    Unregister-ScheduledTask -TaskName $a -Confirm:$false; $true";

const UNDO: &str = "param($a)
$undo = $a + '-undo'
if ((Get-ScheduledTaskInfo -TaskName $undo).LastTaskResult -eq 267011) { Start-ScheduledTask -TaskName $undo }
while ((Get-ScheduledTaskInfo -TaskName $undo).LastTaskResult -in 267009, 267011) { Start-Sleep -Milliseconds 200 }
Unregister-ScheduledTask -TaskName $undo -Confirm:$false; Unregister-ScheduledTask -TaskName $a -Confirm:$false; $true";

pub struct Windows;

impl Platform for Windows {
    fn read(&self, interface: &Interface<'_>) -> Result<Addressing> {
        let which = map! { "name" => &interface.wanted.interface, "family" => interface.wanted.family() };
        let found = invoke(interface.call, READ, which)?;
        Ok(coerce::from_value(&found)?)
    }

    fn unconfirmed_change(&self, interface: &Interface<'_>) -> Result<Option<String>> {
        let names = invoke(interface.call, UNCONFIRMED, "rackwright-*-undo")?["names"].listed();
        Ok(names.first().map(ToString::to_string))
    }

    fn begin(&self, interface: &Interface<'_>, before: &Addressing, after: &Addressing) -> Result<()> {
        let undo = interface.render(TEMPLATE, after, before)?;
        let change = interface.render(TEMPLATE, before, after)?;
        let tasks = map! {
            "job" => &interface.job,
            "undo" => powershell::arguments(&undo),
            "change" => powershell::arguments(&change),
            "seconds" => interface.wanted.rollback_after(),
        };
        invoke(interface.call, BEGIN, tasks).map(drop)
    }

    fn outcome(&self, interface: &Interface<'_>) -> Result<Option<Ending>> {
        let task = invoke(interface.call, OUTCOME, &interface.job)?;
        Ok(task["done"].truthy().then(|| {
            if task["result"] == 0.into() { Ok(()) } else { Err(format!("the script exited with {}", task["result"])) }
        }))
    }

    fn commit(&self, interface: &Interface<'_>) -> Result<()> {
        invoke(interface.call, COMMIT, &interface.job).map(drop)
    }

    fn undo(&self, interface: &Interface<'_>) -> Result<()> {
        invoke(interface.call, UNDO, &interface.job).map(drop)
    }
}
