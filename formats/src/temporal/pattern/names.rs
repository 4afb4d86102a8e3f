//! English names of months, days and time zones.

pub const SHORT_MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const SHORT_DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
pub const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A short name, a full name, and a region that goes by them. Where regions share a short name,
/// the first is the one that a text means.
pub(super) const ZONES: &[(&str, &str, &str)] = &[
    ("UTC", "Coordinated Universal Time", "UTC"),
    ("GMT", "Greenwich Mean Time", "Etc/GMT"),
    ("HST", "Hawaii-Aleutian Standard Time", "Pacific/Honolulu"),
    ("AKST", "Alaska Standard Time", "America/Anchorage"),
    ("AKDT", "Alaska Daylight Time", "America/Anchorage"),
    ("PST", "Pacific Standard Time", "America/Los_Angeles"),
    ("PDT", "Pacific Daylight Time", "America/Los_Angeles"),
    ("MST", "Mountain Standard Time", "America/Denver"),
    ("MDT", "Mountain Daylight Time", "America/Denver"),
    ("CST", "Central Standard Time", "America/Chicago"),
    ("CDT", "Central Daylight Time", "America/Chicago"),
    ("EST", "Eastern Standard Time", "America/New_York"),
    ("EDT", "Eastern Daylight Time", "America/New_York"),
    ("AST", "Atlantic Standard Time", "America/Halifax"),
    ("ADT", "Atlantic Daylight Time", "America/Halifax"),
    ("BST", "British Summer Time", "Europe/London"),
    ("WET", "Western European Standard Time", "Atlantic/Canary"),
    ("WEST", "Western European Summer Time", "Atlantic/Canary"),
    ("CET", "Central European Standard Time", "Europe/Paris"),
    ("CEST", "Central European Summer Time", "Europe/Paris"),
    ("EET", "Eastern European Standard Time", "Europe/Bucharest"),
    ("EEST", "Eastern European Summer Time", "Europe/Bucharest"),
    ("MSK", "Moscow Standard Time", "Europe/Moscow"),
    ("IST", "India Standard Time", "Asia/Kolkata"),
    ("CST", "China Standard Time", "Asia/Shanghai"),
    ("HKT", "Hong Kong Standard Time", "Asia/Hong_Kong"),
    ("SGT", "Singapore Standard Time", "Asia/Singapore"),
    ("JST", "Japan Standard Time", "Asia/Tokyo"),
    ("KST", "Korean Standard Time", "Asia/Seoul"),
    ("AEST", "Australian Eastern Standard Time", "Australia/Sydney"),
    ("AEDT", "Australian Eastern Daylight Time", "Australia/Sydney"),
    ("NZST", "New Zealand Standard Time", "Pacific/Auckland"),
    ("NZDT", "New Zealand Daylight Time", "Pacific/Auckland"),
    ("CST", "Cuba Standard Time", "America/Havana"),
    ("CDT", "Cuba Daylight Time", "America/Havana"),
    ("CST", "Taipei Standard Time", "Asia/Taipei"),
    ("PST", "Philippine Standard Time", "Asia/Manila"),
    ("IST", "Irish Standard Time", "Europe/Dublin"),
    ("IST", "Israel Standard Time", "Asia/Jerusalem"),
    ("IDT", "Israel Daylight Time", "Asia/Jerusalem"),
];
