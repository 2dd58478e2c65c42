# Stands in for Windows's NetTCPIP and ScheduledTasks modules, with `ip` and `sleep`. An unknown parameter is an error.

function Invoke-Ip { $out = & ip @args 2>&1; if ($LASTEXITCODE) { throw "$out" }; $out }

function Get-NetIPInterface { [CmdletBinding()] param($InterfaceAlias, [ValidateSet('IPv4')]$AddressFamily)
  $null = Invoke-Ip link show dev $InterfaceAlias; @{ Dhcp = 'Disabled' } }
function Set-NetIPInterface {
  [CmdletBinding()] param($InterfaceAlias, $AddressFamily, [ValidateSet('Disabled')]$Dhcp) }
function Get-NetIPAddress { [CmdletBinding()] param($InterfaceAlias, $AddressFamily)
  Invoke-Ip -j -4 address show dev $InterfaceAlias | ConvertFrom-Json | ForEach-Object { $_.addr_info } |
    ForEach-Object { @{ IPAddress = $_.local; PrefixLength = $_.prefixlen; PrefixOrigin = 'Manual' } } }
function New-NetIPAddress {
  [CmdletBinding()] param($InterfaceAlias, $AddressFamily, [ipaddress]$IPAddress, [byte]$PrefixLength)
  Invoke-Ip address add "$IPAddress/$PrefixLength" dev $InterfaceAlias }
function Remove-NetIPAddress {
  [CmdletBinding(SupportsShouldProcess)] param($InterfaceAlias, $AddressFamily, [ipaddress]$IPAddress)
  Invoke-Ip address flush dev $InterfaceAlias to "$IPAddress" }
function Get-NetRoute { [CmdletBinding()] param($InterfaceAlias, $AddressFamily)
  Invoke-Ip -j route show dev $InterfaceAlias | ConvertFrom-Json | ForEach-Object {
    @{ DestinationPrefix = $_.dst -replace 'default', '0.0.0.0/0'
       NextHop = $_.gateway ?? '0.0.0.0'
       RouteMetric = [int]$_.metric } } }
function New-NetRoute {
  [CmdletBinding()]
  param($InterfaceAlias, $AddressFamily, $DestinationPrefix, [ipaddress]$NextHop, [uint16]$RouteMetric)
  Invoke-Ip route add $DestinationPrefix via "$NextHop" dev $InterfaceAlias metric $RouteMetric }
function Remove-NetRoute {
  [CmdletBinding(SupportsShouldProcess)] param($InterfaceAlias, $AddressFamily, $DestinationPrefix, $NextHop)
  Invoke-Ip route del $DestinationPrefix via $NextHop dev $InterfaceAlias }

function Start-Later($name, $seconds) {
  $job = 'sleep "$2"; [ "$(cat "$1.result")" = 267011 ] || exit
    echo 267009 > "$1.result"; sh "$1"; echo $? > "$1.result"'
  & sh -c 'setsid sh -c "$@" < /dev/null > /dev/null 2>&1 &' sh $job sh "/run/task-$name" $seconds
}
function New-ScheduledTaskAction { [CmdletBinding()] param($Execute, $Argument) "$Execute $Argument" }
function New-ScheduledTaskTrigger { [CmdletBinding()] param([switch]$Once, [datetime]$At)
  [int]($At - (Get-Date)).TotalSeconds }
function Register-ScheduledTask { [CmdletBinding()] param($TaskName, $Action, $Trigger, $User, $RunLevel)
  Set-Content "/run/task-$TaskName" $Action
  Set-Content "/run/task-$TaskName.result" 267011
  Start-Later $TaskName $Trigger }
function Start-ScheduledTask { [CmdletBinding()] param($TaskName) Start-Later $TaskName 0 }
function Get-ScheduledTask { [CmdletBinding()] param($TaskName)
  Get-Item "/run/task-$TaskName" | ForEach-Object { @{ TaskName = $_.Name -replace '^task-' } } }
function Get-ScheduledTaskInfo { [CmdletBinding()] param($TaskName)
  @{ LastTaskResult = [int](Get-Content "/run/task-$TaskName.result" -ErrorAction Stop) } }
function Unregister-ScheduledTask { [CmdletBinding(SupportsShouldProcess)] param($TaskName)
  Remove-Item "/run/task-$TaskName", "/run/task-$TaskName.result" }
